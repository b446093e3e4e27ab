// What a decoder is to make of a file's picture.
#pragma once

#include <array>
#include <optional>

#include "core/base.hpp"
#include "core/exif.hpp"
#include "pixel/placement.hpp"
#include "pixrush/info.hpp"
#include "pixrush/options.hpp"

namespace pixrush::pixel {

// A picture as its file holds it.
struct Stored {
  int width = 0;
  int height = 0;
  Mode mode = Mode::rgb;
  int bits = 8;
  int orientation = 1;
  // Of Y, Cb and Cr, where a decode asks for them and the file has them.
  int plane_count = 0;
  std::array<PlaneScale, 3> plane_scales{};

  [[nodiscard]] bool is_sideways() const { return transposes(orientation); }
};

constexpr bool shows_planes(Mode mode) {
  return mode == Mode::luma || mode == Mode::ycbcr || mode == Mode::nv12;
}

// A target with packed rows and no memory yet. Throws `invalid_argument` for a crop or type that
// does not suit this picture, and `unsupported` for planes that it lacks.
Target plan_target(const Stored& stored, const DecodeOptions& options,
                   const std::optional<Crop>& crop);

Background background_of(const std::optional<Color>& color);
// Throws `invalid_argument` if a decode to this mode would ignore the colour.
void check_background(const std::optional<Color>& color, Mode mode);

// A view of the samples as the file holds them, with packed rows and no memory yet.
ImageView native_view(const Stored& stored);

// The part of a file's description that every format has.
ImageInfo describe(const Stored& stored);

// Whether the target is the whole stored picture, the same way up and at its depth.
bool keeps_shape(const Stored& stored, const Target& target);

}  // namespace pixrush::pixel
