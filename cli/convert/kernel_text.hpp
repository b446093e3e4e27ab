// Parses a filter kernel as people type it and as spreadsheets save it. Both functions throw
// `invalid_argument` for invalid or ambiguous text.
#pragma once

#include <string>

#include "pixrush/filters.hpp"

namespace pixrush::cli {

// Rows end at a semicolon or a line's end, and commas or spaces separate their numbers. Where
// spaces alone separate them, a comma within a number is a decimal comma.
Kernel parse_kernel(const std::string& text);

// Parses like parse_kernel(), except that semicolons may also separate the numbers of each line,
// and that numbers may be quoted.
Kernel parse_kernel_file(const std::string& text);

}  // namespace pixrush::cli
