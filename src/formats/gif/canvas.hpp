// Composites the frames of a GIF file.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "formats/gif/reader.hpp"

namespace pixrush::gif {

class Canvas {
 public:
  // `view` has one channel for indices, or holds RGB or RGBA. The reader is at `first`, whose
  // transparent index, or else index 0, fills the view.
  Canvas(const ImageView& view, Reader& reader, const Frame& first);

  // Reads the pixels of the frame at which the reader is, and draws them. If `is_last` is false,
  // the frame's disposal follows.
  void draw(const Frame& frame, bool is_last, CancelToken& cancel);

 private:
  using Color = std::array<u8, 4>;

  void load_colors(const Frame& frame);
  [[nodiscard]] ImageView area_of(const Frame& frame) const;
  void fill(const ImageView& area, u8 index) const;
  void draw_pixels(const Frame& frame, CancelToken& cancel);

  ImageView view_;
  Reader* reader_;
  std::array<Color, 256> colors_{};
};

}  // namespace pixrush::gif
