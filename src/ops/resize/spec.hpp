// How one image is resized: its passes, and its position on the canvas, which is the output image
// with any padding.
#pragma once

#include <array>
#include <tuple>

#include "ops/resize/axis.hpp"
#include "pixrush/loading.hpp"

namespace pixrush::ops::resize {

struct ResizeSpec {
  Axis horizontal;
  Axis vertical;
  bool vertical_first = false;
  bool premultiplies = false;
  Size canvas{};
  int left = 0;  // The position of the resized image on the canvas.
  int top = 0;
  std::array<u8, 16> fill{};  // One pixel of the padding.
  int channels = 0;
  DType dtype = DType::uint8;
  int bits = 8;

  // All other samples are resampled as floats.
  [[nodiscard]] bool is_bytes() const { return dtype == DType::uint8 && bits == 8; }
  [[nodiscard]] bool pads() const { return canvas != Size{horizontal.count, vertical.count}; }
  [[nodiscard]] size_t pixel_bytes() const { return channels * size_of(dtype); }
  // Returns the upper limit of a resampled value.
  [[nodiscard]] float max_value() const;
  // Returns the region of the image that is read.
  [[nodiscard]] Crop source() const {
    return {horizontal.origin, vertical.origin, horizontal.origin + horizontal.span(),
            vertical.origin + vertical.span()};
  }
};

// Returns a view of a region of an interleaved image.
ImageView cropped(ImageView image, const Crop& box);

inline Crop shifted(const Crop& box, int x, int y) {
  return {box.left + x, box.top + y, box.right + x, box.bottom + y};
}

// Returns whether the axis only copies samples.
inline bool is_identity(const Axis& axis) {
  return axis.filter == Resampling::nearest && axis.scale == 1;
}

// Axes that are equal in this order have the same weights.
struct AxisOrder {
  static auto key(const Axis& axis) {
    return std::tie(axis.size, axis.count, axis.scale, axis.start, axis.skipped, axis.filter);
  }
  bool operator()(const Axis& a, const Axis& b) const { return key(a) < key(b); }
};

ResizeOptions resize_options_of(const LoadOptions& options);

// These throw `invalid_argument`. spec_for() also throws `too_large` if the image shrinks too much.
void check(const ResizeOptions& options);
ResizeSpec spec_for(const Image::Facts& image, const ResizeOptions& options);
// If the load has a crop, `image` describes the cropped image.
ResizeSpec spec_for(const Image::Facts& image, const LoadOptions& options);

}  // namespace pixrush::ops::resize
