// Reading a frame as grey, and other parts that corner detection and optical flow share. Host and
// device code share this file.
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

// Returns NaNs with the same bits on both engines, which arithmetic on a NaN would not give.
PIXRUSH_HOST_DEVICE Point no_point() {
  const auto nan = bits_as<float>(0x7FC00000U);
  return {nan, nan};
}

// Memory that is given either by a pointer or, if that is null, by an offset in the workspace.
template <class T>
struct Region {
  T* pointer = nullptr;
  gpu::Offset<T> offset{};

  [[nodiscard]] PIXRUSH_HOST_DEVICE T* in(gpu::Workspace workspace) const {
    return pointer != nullptr ? pointer : workspace[offset];
  }
};

// Applies the border rule `reflect101` to an index at any distance from the image.
PIXRUSH_HOST_DEVICE int reflect101(int index, int size) {
  if (static_cast<u32>(index) < static_cast<u32>(size)) {
    return index;
  }
  const int period = size > 1 ? 2 * (size - 1) : 1;
  const int folded = (index < 0 ? -index : index) % period;
  return folded < size ? folded : period - folded;
}

PIXRUSH_HOST_DEVICE u32 gray_of(const u8* pixel, Mode mode) {
  switch (mode) {
    case Mode::rgb:
      return pixel::gray_of(pixel[0], pixel[1], pixel[2]);
    case Mode::bgr:
      return pixel::gray_of(pixel[2], pixel[1], pixel[0]);
    case Mode::cmyk:
      return pixel::gray_of(pixel::primary_from_inks(pixel[0], pixel[3], 255),
                            pixel::primary_from_inks(pixel[1], pixel[3], 255),
                            pixel::primary_from_inks(pixel[2], pixel[3], 255));
    default:
      return pixel[0];
  }
}

// `rows` is empty for a batch entry without an image.
struct Frame {
  Rows rows;
  int channels;
  // The mode is `rgb` or `bgr` (alpha is ignored), `cmyk`, or `gray`, which uses the first channel.
  Mode mode;

  [[nodiscard]] PIXRUSH_HOST_DEVICE const u8* pixel(int x, int y) const {
    return rows.row(y) + x * channels;
  }
};

}  // namespace pixrush::ops::features
