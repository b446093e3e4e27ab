// Where a decoder puts its pixels. For host and device.
#pragma once

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::pixel {

struct Point {
  int x;
  int y;
};

// Orientation and crop in one: which stored pixel each output pixel shows.
struct Placement {
  Point origin;
  Point across;  // The step in the stored picture for one output column,
  Point down;    // and for one output row.

  [[nodiscard]] PIXRUSH_HOST_DEVICE Point source_of(int x, int y) const {
    return {origin.x + x * across.x + y * down.x, origin.y + x * across.y + y * down.y};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_upright() const { return across.x == 1 && down.y == 1; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_sideways() const { return across.x == 0; }
};

// What a picture with alpha is laid on, from 0 to 255.
struct Background {
  u8 rgb[3];
  bool is_set;  // Otherwise alpha is dropped.
};

struct Target {
  ImageView view;         // Of interleaved rows, top down.
  Mode mode = Mode::rgb;  // Never `native`.
  int bits = 8;

  Placement placement{};
  PlaneGeometry geometry{};  // In a planar mode, where the view is the buffer.
  Background background{};   // Set only if the file has alpha, and the mode has none.
};

}  // namespace pixrush::pixel
