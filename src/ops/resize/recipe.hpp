// What is done to one image: where its picture goes, and by which passes.
#pragma once

#include <array>
#include <tuple>

#include "ops/resize/axis.hpp"
#include "pixrush/loading.hpp"

namespace pixrush::ops::resize {

struct Recipe {
  Axis across;
  Axis down;
  bool down_first = false;
  bool premultiplies = false;
  Size canvas{};
  int left = 0;  // Of the picture, on the canvas.
  int top = 0;
  std::array<u8, 16> fill{};  // One pixel.
  int channels = 0;
  DType dtype = DType::uint8;
  int bits = 8;

  // Other samples are mixed as floats.
  [[nodiscard]] bool is_bytes() const { return dtype == DType::uint8 && bits == 8; }
  [[nodiscard]] bool pads() const { return canvas != Size{across.count, down.count}; }
  [[nodiscard]] size_t pixel_bytes() const { return channels * size_of(dtype); }
  // What a mixed sample is held to.
  [[nodiscard]] float largest() const;
  // The part of the image that is read: its source.
  [[nodiscard]] Crop source() const {
    return {across.origin, down.origin, across.origin + across.span(), down.origin + down.span()};
  }
};

// Of an image with interleaved rows.
ImageView cut(ImageView image, const Crop& box);

// Whether it only copies samples.
inline bool is_unchanged(const Axis& axis) {
  return axis.filter == Resampling::nearest && axis.scale == 1;
}

// Axes that are equal in this order have the same weights.
struct AxisOrder {
  static auto key(const Axis& axis) {
    return std::tie(axis.size, axis.count, axis.scale, axis.start, axis.skipped, axis.filter);
  }
  bool operator()(const Axis& a, const Axis& b) const { return key(a) < key(b); }
};

ResizeOptions resizing_of(const LoadOptions& options);

// These throw `invalid_argument`, and a recipe `too_large` for a picture that shrinks too much.
void check(const ResizeOptions& options);
void check_fill(const std::vector<double>& fill, const Image::Facts& image);
Recipe recipe_for(const Image::Facts& image, const ResizeOptions& options);
// The image is the crop, if there is one.
Recipe recipe_for(const Image::Facts& image, const LoadOptions& options);

}  // namespace pixrush::ops::resize
