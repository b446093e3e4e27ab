// An image as both engines see it: the samples that its file keeps.
#pragma once

#include "formats/jpeg/format.hpp"
#include "pixrush/image.hpp"

namespace pixrush::jpeg {

struct Original {
  // `pixels` is the image's view, or a copy of it. Only a lossless file keeps alpha.
  Original(const ImageView& pixels, const Image& image, bool lossless);
  // For a lossy file, from 8-bit pixels that are not planar.
  Original(const ImageView& pixels, Mode pixel_mode)
      : Original(pixels, Image({.view = pixels, .mode = pixel_mode, .warning = {}}, nullptr),
                 false) {}

  [[nodiscard]] bool is_subsampled() const { return geometry.components > 0; }
  // One component.
  [[nodiscard]] ImageView plane(int component) const;

  // With a channel for each component, unless it is subsampled. Then it is the buffer of planes.
  ImageView view;
  int width;
  int height;
  int components;
  int bits;
  Mode mode;
  ColorSpace space;  // Of the samples. A lossy file turns RGB into YCbCr.
  bool blue_first;   // Never for a lossless file.
  PlaneGeometry geometry{};
  // If it has alpha that the file does not keep, its pixels as they were given. Otherwise empty.
  ImageView with_alpha{};
};

}  // namespace pixrush::jpeg
