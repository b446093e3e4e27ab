// The colour that an operator puts where its result shows no image.
#pragma once

#include <array>
#include <vector>

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::ops {

// Throws `invalid_argument` unless the values of an option `fill` suit the image.
void check_fill(const std::vector<double>& fill, const Image::Facts& image);

// Returns the bits of each channel's sample. The fill must have been checked.
std::array<u32, 4> fill_bits(const std::vector<double>& fill, const Image::Facts& image);

}  // namespace pixrush::ops
