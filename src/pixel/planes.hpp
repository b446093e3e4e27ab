// Where Y, Cb and Cr lie in the buffer of a planar image, for the host and the device.
#pragma once

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::pixel {

constexpr int kMaxPlaneScale = 4;
// This limit keeps every buffer's height from overflowing.
constexpr int kMaxPlaneSide = 1 << 29;

PIXRUSH_HOST_DEVICE constexpr bool is_planar(Mode mode) {
  return mode == Mode::ycbcr || mode == Mode::nv12;
}

// 4:2:0 is the only geometry that `nv12` has.
PIXRUSH_HOST_DEVICE constexpr PlaneGeometry geometry_of_420(int width, int height) {
  return {width, height, 3, {{1, 1}, {2, 2}, {2, 2}}};
}

struct Size {
  int width;
  int height;

  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr size_t area() const {
    return static_cast<size_t>(width) * static_cast<size_t>(height);
  }
};

PIXRUSH_HOST_DEVICE constexpr Size plane_size(const PlaneGeometry& geometry, int component) {
  const PlaneScale scale = geometry.scales[component];
  return {divide_up(geometry.width, scale.across), divide_up(geometry.height, scale.down)};
}

// Returns the number of samples before a component's plane in mode `ycbcr`. For
// `geometry.components` that is the number of all samples, after which the buffer has zeros.
PIXRUSH_HOST_DEVICE constexpr size_t samples_before(const PlaneGeometry& geometry, int component) {
  size_t samples = 0;
  for (int c = 0; c < component; ++c) {
    samples += plane_size(geometry, c).area();
  }
  return samples;
}

// Returns the size of the buffer, as an image of one channel.
PIXRUSH_HOST_DEVICE constexpr Size buffer_size(Mode mode, const PlaneGeometry& geometry) {
  if (mode == Mode::nv12) {
    return {round_up(geometry.width, 2), geometry.height + divide_up(geometry.height, 2)};
  }
  return {geometry.width, static_cast<int>(divide_up(samples_before(geometry, geometry.components),
                                                     geometry.width))};
}

// The samples of one component. In `nv12` the samples of Cb and Cr are interleaved.
struct Plane {
  std::ptrdiff_t offset_bytes;  // The offset from the buffer's first sample.
  Size size;
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t step_bytes;  // The stride from a sample to its right neighbour.
};

// `pitch_bytes` and `sample_bytes` are the buffer's strides. Mode `ycbcr` has packed rows, so it
// ignores the pitch.
PIXRUSH_HOST_DEVICE constexpr Plane plane_of(Mode mode, const PlaneGeometry& geometry,
                                             int component, std::ptrdiff_t pitch_bytes,
                                             std::ptrdiff_t sample_bytes) {
  const Size size = plane_size(geometry, component);
  if (mode == Mode::ycbcr) {
    return {static_cast<std::ptrdiff_t>(samples_before(geometry, component)) * sample_bytes, size,
            size.width * sample_bytes, sample_bytes};
  }
  if (component == 0) {
    return {0, size, pitch_bytes, sample_bytes};
  }
  return {geometry.height * pitch_bytes + (component - 1) * sample_bytes, size, pitch_bytes,
          2 * sample_bytes};
}

}  // namespace pixrush::pixel
