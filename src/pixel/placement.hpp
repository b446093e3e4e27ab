// Where a decoder puts its pixels. The host and the device share this header.
#pragma once

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::pixel {

struct Point {
  int x;
  int y;
};

// The combined orientation and crop, which map each output pixel to a stored pixel.
struct Placement {
  Point origin;
  Point across;  // The step in the stored image from one output column to the next.
  Point down;    // The step in the stored image from one output row to the next.

  [[nodiscard]] PIXRUSH_HOST_DEVICE Point source_of(int x, int y) const {
    return {origin.x + x * across.x + y * down.x, origin.y + x * across.y + y * down.y};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_upright() const { return across.x == 1 && down.y == 1; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_transposed() const { return across.x == 0; }
};

// The colour over which an image with alpha is composited, from 0 to 255.
struct Background {
  u8 rgb[3];
  bool is_set;  // If this is false, alpha is dropped.
};

struct Target {
  ImageView view;         // The rows are interleaved, and run from top to bottom.
  Mode mode = Mode::rgb;  // The mode is never `native`.
  int bits = 8;

  Placement placement{};
  PlaneGeometry geometry{};  // The planes of a planar mode, in which `view` is the whole buffer.
  Background background{};   // This is set only if the file has alpha and the mode has none.
};

}  // namespace pixrush::pixel
