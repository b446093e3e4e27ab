#include "formats/jpeg2000/channels.hpp"

#include <numeric>

namespace pixrush::jpeg2000 {
namespace {

std::vector<Channel> mapped_channels(const Boxes& boxes, const Grid& grid) {
  std::vector<Channel> channels;
  if (boxes.palette.empty()) {
    for (const Component& component : grid.components) {
      channels.push_back({channels.size(), nullptr, component.depth});
    }
    return channels;
  }
  for (const auto& [component, column] : boxes.mapping) {
    if (component >= grid.components.size() || column >= boxes.palette.size()) {
      fail(ErrorKind::malformed, "the cmap box names a component or column that the file lacks");
    }
    const PaletteColumn* values = column ? &boxes.palette[*column] : nullptr;
    channels.push_back(
        {component, values, values != nullptr ? values->depth : grid.components[component].depth});
  }
  if (channels.empty()) {
    fail(ErrorKind::malformed, "the file has a palette and no cmap box");
  }
  return channels;
}

size_t count_colors(const Boxes& boxes, size_t channels) {
  constexpr size_t kSpaceByte = 16;  // ICC.1, 7.2.6
  const std::string_view icc = as_text(boxes.metadata.icc);
  const std::string_view icc_space = icc.substr(std::min(kSpaceByte, icc.size()), 4);
  if (channels >= 4 && (boxes.color_space == enumerated_space::kCmyk || icc_space == "CMYK")) {
    return 4;
  }
  return channels < 3 || boxes.color_space == enumerated_space::kGray ? 1 : 3;
}

// Puts the channels in order, and says what they hold. Without a `cdef` box, a single channel after
// the colours is alpha, as in Pillow.
void apply_definitions(const Boxes& boxes, Layout& layout) {
  const size_t count = layout.channels.size();
  const size_t colors = count_colors(boxes, count);
  bool has_alpha = boxes.definitions.empty() && count == colors + 1 && colors < 4;
  std::vector<size_t> ranks(count, colors + 1);
  for (const auto& [channel, type, color] : boxes.definitions) {
    if (channel >= count) {
      fail(ErrorKind::malformed, "the cdef box names channel ", channel, " of ", count);
    }
    if (type == channel_type::kColor) {
      ranks[channel] = color >= 1 && color <= colors ? color - 1 : ranks[channel];
    } else if (type <= channel_type::kPremultipliedOpacity && !has_alpha && count > colors &&
               colors < 4) {
      ranks[channel] = colors;
      has_alpha = true;
      layout.format.is_premultiplied = type == channel_type::kPremultipliedOpacity;
    }
  }
  // A colour that the box leaves out takes the first channel that has no meaning yet.
  for (size_t color = 0; color < colors; ++color) {
    const auto unused = std::ranges::find(ranks, colors + 1);
    if (std::ranges::count(ranks, color) == 0 && unused != ranks.end()) {
      *unused = color;
    }
  }
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t channel) { return std::pair(ranks[channel], channel); });
  const std::vector<Channel> unordered = layout.channels;
  std::ranges::transform(order, layout.channels.begin(), [&](size_t i) { return unordered[i]; });

  constexpr std::array kModes = {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::rgba};
  layout.format.mode = colors == 4 ? Mode::cmyk : kModes.at(has_alpha ? colors : colors - 1);
  layout.format.extra_channels = static_cast<int>(count - colors) - (has_alpha ? 1 : 0);
}

// Nobody subsamples green and blue, so such channels are chroma whatever the boxes say.
bool has_subsampled_chroma(const Layout& layout, const Grid& grid) {
  const auto area_of = [&](size_t channel) {
    const Component& component = grid.components[layout.channels[channel].component];
    return component.step_x * component.step_y;
  };
  return layout.channels.size() == 3 && area_of(1) > area_of(0) && area_of(2) == area_of(1);
}

// Finds the steps and the depth that hold all channels.
void unite_channels(const Grid& grid, Layout& layout) {
  std::vector<Depth> depths;
  for (const Channel& channel : layout.channels) {
    layout.step_x = std::gcd(layout.step_x, grid.components[channel.component].step_x);
    layout.step_y = std::gcd(layout.step_y, grid.components[channel.component].step_y);
    // Red, green and blue have the depth of luma.
    depths.push_back(layout.is_ycbcr && depths.size() < 3 ? layout.channels[0].depth
                                                          : channel.depth);
  }
  const bool is_signed = std::ranges::any_of(depths, &Depth::is_signed);
  layout.format.number =
      is_signed ? pixel::Number::signed_integer : pixel::Number::unsigned_integer;
  layout.format.bits = 0;
  for (const Depth& depth : depths) {
    layout.format.bits =
        std::max(layout.format.bits, depth.bits + (depth.is_signed == is_signed ? 0 : 1));
  }
}

}  // namespace

Layout plan_channels(const Boxes& boxes, const Grid& grid, std::optional<bool> is_ycbcr) {
  Layout layout;
  layout.channels = mapped_channels(boxes, grid);
  apply_definitions(boxes, layout);
  if (layout.format.mode == Mode::rgb || layout.format.mode == Mode::rgba) {
    layout.is_ycbcr = is_ycbcr.value_or(boxes.color_space == enumerated_space::kSycc ||
                                        has_subsampled_chroma(layout, grid));
  }
  unite_channels(grid, layout);
  return layout;
}

std::optional<Layout> plan_indices(const Boxes& boxes, const Grid& grid) {
  const Channel first = mapped_channels(boxes, grid).front();
  if (first.column == nullptr) {
    return std::nullopt;
  }
  Layout layout{{{first.component, nullptr, grid.components[first.component].depth}},
                {.mode = Mode::gray}};
  unite_channels(grid, layout);
  return layout;
}

void check_color_space(const Boxes& boxes) {
  using namespace enumerated_space;
  const u32 space = boxes.color_space.value_or(kSrgb);
  if (std::ranges::count(std::array{kCmyk, kSrgb, kGray, kSycc, kExtendedSrgb, kRommRgb}, space) ==
      0) {
    fail(ErrorKind::unsupported, "the file has the enumerated colour space ", space,
         ", which is not grey, RGB, sYCC or CMYK; mode native gives the samples");
  }
}

}  // namespace pixrush::jpeg2000
