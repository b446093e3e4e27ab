#include "formats/gif/canvas.hpp"

#include <algorithm>
#include <cstring>

#include "core/views.hpp"

namespace pixrush::gif {
namespace {

struct Pass {
  int first_row;
  int step;
};
constexpr Pass kInterlacedPasses[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
constexpr Pass kPlainPasses[] = {{0, 1}};

template <int kChannels>
void draw_row_of(Bytes indices, const std::array<u8, 4>* colors, int transparent_index, u8* out) {
  for (const u8 index : indices) {
    if (index != transparent_index) {
      std::memcpy(out, colors[index].data(), kChannels);
    }
    out += kChannels;
  }
}

// Draws row `y` of an area, from at least as many indices as the area is wide.
void draw_row(Bytes indices, const std::array<u8, 4>* colors, int transparent_index,
              const ImageView& area, int y) {
  constexpr std::array kByChannels = {draw_row_of<1>, draw_row_of<2>, draw_row_of<3>,
                                      draw_row_of<4>};
  kByChannels.at(area.channels - 1)(indices.first(area.width), colors, transparent_index,
                                    static_cast<u8*>(area.data) + y * area.pitch_bytes);
}

}  // namespace

Canvas::Canvas(const ImageView& view, Reader& reader, const Frame& first)
    : view_(view), reader_(&reader) {
  load_colors(first);
  fill(view_, std::max(first.transparent_index, 0));
}

void Canvas::draw(const Frame& frame, bool is_last, CancelToken& cancel) {
  if (!is_last && frame.disposal == DISPOSE_PREVIOUS) {  // Such a frame leaves nothing behind.
    reader_->skip_pixels();
    return;
  }
  load_colors(frame);
  if (!is_last && frame.disposal == DISPOSE_BACKGROUND) {
    reader_->skip_pixels();
    fill(area_of(frame),
         frame.transparent_index >= 0 ? frame.transparent_index : reader_->background_index());
    return;
  }
  draw_pixels(frame, cancel);
}

void Canvas::load_colors(const Frame& frame) {
  const Palette palette = reader_->palette();
  for (int i = 0; std::cmp_less(i, palette.size()); ++i) {
    const auto [red, green, blue] = palette[i];
    colors_[i] = {view_.channels == 1 ? static_cast<u8>(i) : red, green, blue,
                  static_cast<u8>(i == frame.transparent_index ? 0 : 255)};
  }
}

// Returns the part of the canvas that a frame covers, which has no rows if there is none.
ImageView Canvas::area_of(const Frame& frame) const {
  const Crop& box = frame.box;
  ImageView area = view_;
  area.width = std::min(box.right, view_.width) - box.left;
  area.height = std::min(box.bottom, view_.height) - box.top;
  if (area.width <= 0 || area.height <= 0) {
    return {};
  }
  return moved_by(area, box.top * view_.pitch_bytes + box.left * view_.pixel_bytes());
}

void Canvas::fill(const ImageView& area, u8 index) const {
  if (area.height == 0) {
    return;
  }
  draw_row(std::vector<u8>(area.width, index), colors_.data(), NO_TRANSPARENT_COLOR, area, 0);
  for (int y = 1; y < area.height; ++y) {
    std::memcpy(moved_by(area, y * area.pitch_bytes).data, area.data, area.row_bytes());
  }
}

void Canvas::draw_pixels(const Frame& frame, CancelToken& cancel) {
  const ImageView area = area_of(frame);
  if (area.height == 0) {
    reader_->skip_pixels();
    return;
  }
  std::vector<u8> indices(frame.box.right - frame.box.left);
  const auto passes = frame.is_interlaced ? std::span<const Pass>(kInterlacedPasses) : kPlainPasses;
  for (const auto [first_row, step] : passes) {
    for (int y = first_row; y < frame.box.bottom - frame.box.top; y += step) {
      cancel.check();
      reader_->read_row(indices);
      if (y < area.height) {
        draw_row(indices, colors_.data(), frame.transparent_index, area, y);
      }
    }
  }
}

}  // namespace pixrush::gif
