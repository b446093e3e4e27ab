#include "pipeline/decode/colors.hpp"

#include "icc/transform.hpp"
#include "pixel/convert.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush::pipeline {
namespace {

// Whether the target still has the file's colours, so that they can be converted there. Luma and
// the background are defined in sRGB, so they must follow the conversion.
bool converts_in_target(const Item& item) {
  const int channels = item.colors->channels();
  return !item.target.background.is_set &&
         (channels == 1 || (channels == 3 && item.target.mode != Mode::gray));
}

}  // namespace

void check_to_srgb(bool to_srgb, Mode mode) {
  if (to_srgb && mode != Mode::rgb && mode != Mode::bgr && mode != Mode::gray &&
      mode != Mode::rgba) {
    fail(ErrorKind::invalid_argument, "to_srgb needs mode rgb, bgr, gray or rgba, and not ",
         to_string(mode));
  }
}

void plan_colors(const Limits& limits, Item& item) {
  const std::vector<u8> profile = item.image->describe(limits).icc;
  if (profile.empty()) {
    return;
  }
  std::shared_ptr<const icc::Transform> transform = icc::Transform::of(profile);
  const Mode mode = item.stored().mode;
  if (transform->converts(pixel::channels_of(mode) - (pixel::has_alpha(mode) ? 1 : 0))) {
    item.colors = std::move(transform);
  } else if (!transform->is_valid()) {
    item.color_warning = "the ICC profile cannot be used, so the colours are not converted";
  } else if (!transform->is_srgb()) {
    item.color_warning =
        "the ICC profile is for another colour space, so the colours are not converted";
  }
}

std::optional<Error> unsupported_colors(const Item& item) {
  if (!item.colors->has_tables()) {
    return Error(
        ErrorKind::unsupported,
        "only the cpu engine applies an ICC profile that is more than curves and a matrix");
  }
  if (!converts_in_target(item)) {
    return Error(ErrorKind::unsupported,
                 item.target.background.is_set
                     ? "only the cpu engine applies an ICC profile together with a background"
                     : "only the cpu engine applies an ICC profile for colour in mode gray");
  }
  return std::nullopt;
}

std::string decode_to_srgb(const Item& item, const pixel::Target& target,
                           const DecodeOptions& options, const Limits& limits,
                           CancelToken& cancel) {
  std::string warning;
  const auto decode_and_convert = [&](const ImageView& view, Mode mode) {
    warning = item.image->decode_on_cpu(item.bytes, {view, mode, target.bits, target.placement},
                                        options, limits, cancel);
    item.colors->apply(view, mode, target.bits, cancel);
  };
  if (converts_in_target(item)) {
    decode_and_convert(target.view, target.mode);
    return warning;
  }
  const bool is_cmyk = item.stored().mode == Mode::cmyk;
  const pixel::StoredImage picture{target.view.width, target.view.height,
                                   is_cmyk || target.background.is_set ? Mode::rgba : Mode::rgb,
                                   target.bits};
  pixel::Target upright = target;
  upright.placement = {{0, 0}, {1, 0}, {0, 1}};
  pixel::fill_target(picture, upright, cancel, [&](const ImageView& view) {
    decode_and_convert(view, is_cmyk ? Mode::cmyk : picture.mode);
  });
  return warning;
}

}  // namespace pixrush::pipeline
