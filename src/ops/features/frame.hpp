// A frame as its grey, and what else corners and flow share. For host and device.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/batch_params.hpp"
#include "ops/rows.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops::features {

struct Point {
  float x;
  float y;
};

// The same bits on both engines, which arithmetic on a NaN does not give.
PIXRUSH_HOST_DEVICE Point no_point() {
  const auto nan = bits_as<float>(0x7FC00000U);
  return {nan, nan};
}

// Memory that is either someone's own, or else a region of the workspace.
template <class T>
struct Region {
  T* own = nullptr;
  gpu::Offset<T> offset{};

  [[nodiscard]] PIXRUSH_HOST_DEVICE T* in(gpu::Workspace workspace) const {
    return own != nullptr ? own : workspace[offset];
  }
};

// The border `reflect101`, at any distance.
PIXRUSH_HOST_DEVICE int reflected(int place, int size) {
  if (static_cast<u32>(place) < static_cast<u32>(size)) {
    return place;
  }
  const int period = size > 1 ? 2 * (size - 1) : 1;
  const int folded = (place < 0 ? -place : place) % period;
  return folded < size ? folded : period - folded;
}

PIXRUSH_HOST_DEVICE u32 gray_of(const u8* pixel, Mode mode) {
  switch (mode) {
    case Mode::rgb:
      return pixel::gray_of(pixel[0], pixel[1], pixel[2]);
    case Mode::bgr:
      return pixel::gray_of(pixel[2], pixel[1], pixel[0]);
    case Mode::cmyk:
      return pixel::gray_of(pixel::light_of(pixel[0], pixel[3], 255),
                            pixel::light_of(pixel[1], pixel[3], 255),
                            pixel::light_of(pixel[2], pixel[3], 255));
    default:
      return pixel[0];
  }
}

// An entry without an image has no rows.
struct Frame {
  Rows rows;
  int channels;
  Mode mode;  // `rgb` or `bgr` with any alpha, `cmyk`, or else the first channel is the grey.

  [[nodiscard]] PIXRUSH_HOST_DEVICE const u8* pixel(int x, int y) const {
    return rows.row(y) + x * channels;
  }
};

}  // namespace pixrush::ops::features
