// Parsers for the flags whose values are more than a number. Each throws `invalid_argument`.
#pragma once

#include <array>
#include <string>

#include "core/base.hpp"
#include "pixrush/expecting.hpp"
#include "pixrush/filters.hpp"
#include "pixrush/options.hpp"
#include "pixrush/pyramids.hpp"

namespace pixrush::cli {

Color parse_color(const std::string& text);
// Parses a size such as 640x480. A side that is left out is 0, which parse_full_size() rejects.
Size parse_size(const std::string& text);
Size parse_full_size(const std::string& text);
// Parses a position such as -20,300.
Position parse_position(const std::string& text);
// Parses a rectangle such as 10,20,650,500, which is its left, top, right and bottom.
Crop parse_crop(const std::string& text);
// Parses a time such as 26ms. The unit is required, since milliseconds are often mistaken for
// seconds.
double parse_seconds(const std::string& text);
// Parses a chain such as decode,resize:640x360,gaussian_blur:5,encode:png.
std::vector<Job> parse_steps(const std::string& text);

}  // namespace pixrush::cli
