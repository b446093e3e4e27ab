// The output that a decoder is to make from a file's image.
#pragma once

#include <array>
#include <optional>

#include "core/base.hpp"
#include "core/exif.hpp"
#include "pixel/placement.hpp"
#include "pixrush/info.hpp"
#include "pixrush/options.hpp"

namespace pixrush::pixel {

// An image as its file stores it.
struct StoredImage {
  int width = 0;
  int height = 0;
  Mode mode = Mode::rgb;
  int bits = 8;
  int orientation = 1;
  // The planes Y, Cb and Cr, if the decode asks for planes and the file has them.
  int plane_count = 0;
  std::array<PlaneScale, 3> plane_scales{};
  int bands = 0;  // The number of channels in mode `bands`.
  // The type of samples that are not unsigned integers of up to 16 bits. Only mode `native` shows
  // such samples, or bands.
  std::optional<DType> dtype{};

  [[nodiscard]] bool is_transposed() const { return transposes(orientation); }
};

constexpr bool shows_planes(Mode mode) {
  return mode == Mode::luma || mode == Mode::ycbcr || mode == Mode::nv12;
}

// Returns a target with packed rows and no memory yet. Throws `invalid_argument` for a crop or type
// that does not suit the image, and `unsupported` for planes that the image lacks.
Target plan_target(const StoredImage& stored, const DecodeOptions& options,
                   const std::optional<Crop>& crop);

Background background_of(const std::optional<Color>& color);
// Throws `invalid_argument` if a decode to this mode would ignore the colour.
void check_background(const std::optional<Color>& color, Mode mode);

// Returns a view of the samples as the file stores them, with packed rows and no memory yet.
ImageView native_view(const StoredImage& stored);

// Returns the fields of a file's description that every format has.
ImageInfo describe(const StoredImage& stored);

// Returns the rectangle of the stored image that a target shows. The target must not be planar.
Crop stored_region_of(const Target& target);
// Makes that rectangle the whole of `stored`, which the target then shows. Returns the rectangle.
Crop narrow_to_region(StoredImage& stored, Target& target);

// Returns the part of `stored` that the target shows, in the target's orientation. Both have the
// same channels and type.
ImageView placed_view(const ImageView& stored, const Target& target);

// Whether the target is the whole stored image, in its stored orientation and sample type.
bool keeps_shape(const StoredImage& stored, const Target& target);

}  // namespace pixrush::pixel
