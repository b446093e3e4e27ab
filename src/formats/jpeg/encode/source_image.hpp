// The samples of an image that its file keeps, as both encoders read them.
#pragma once

#include "formats/jpeg/format.hpp"
#include "pixrush/image.hpp"

namespace pixrush::jpeg {

struct SourceImage {
  // `pixels` is the image's view, or a copy of it. Only a lossless file keeps alpha.
  SourceImage(const ImageView& pixels, const Image& image, bool lossless);
  // Describes 8-bit pixels that are not planar, for a lossy file.
  SourceImage(const ImageView& pixels, Mode pixel_mode)
      : SourceImage(pixels, Image({.view = pixels, .mode = pixel_mode, .warning = {}}, nullptr),
                    false) {}

  [[nodiscard]] bool is_subsampled() const { return geometry.components > 0; }
  // Returns the view of one component.
  [[nodiscard]] ImageView plane(int component) const;

  // The view has a channel for each component. For a subsampled image it is the buffer of planes.
  ImageView view;
  int width;
  int height;
  int components;
  int bits;
  Mode mode;
  ColorSpace space;  // The samples' colour space. A lossy file turns RGB into YCbCr.
  bool blue_first;   // This is never set for a lossless file.
  PlaneGeometry geometry{};
  // The pixels as they were given, if they have alpha that the file drops. Otherwise the view is
  // empty.
  ImageView with_alpha{};
};

}  // namespace pixrush::jpeg
