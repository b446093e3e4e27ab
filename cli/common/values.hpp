// The values of options that are more than one number. Each throws `invalid_argument`.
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
// As in 640x480. A side that is left out is 0.
Size parse_size(const std::string& text);
Size parse_whole_size(const std::string& text);
// As in -20,300.
Position parse_position(const std::string& text);
// As in 26ms. The unit is needed, since milliseconds are so often taken for seconds.
double parse_seconds(const std::string& text);
// As in decode,resize:640x360,gaussian_blur:5,encode:png.
std::vector<Job> parse_steps(const std::string& text);

}  // namespace pixrush::cli
