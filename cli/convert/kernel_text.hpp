// A filter's kernel, as people type it and as spreadsheets save it. Both throw `invalid_argument`,
// also for text that can be read in two ways.
#pragma once

#include <string>

#include "pixrush/filters.hpp"

namespace pixrush::cli {

// Rows end at a semicolon or a line's end, and commas or spaces separate their numbers. Where
// spaces alone separate them, a comma within a number is a decimal comma.
Kernel parse_kernel(const std::string& text);

// The same, except that semicolons may also separate the numbers of each line, and that numbers
// may be quoted.
Kernel parse_kernel_file(const std::string& text);

}  // namespace pixrush::cli
