// Formats names and numbers for the charts.
#pragma once

#include <string>
#include <string_view>

namespace pixrush::bench::report {

// Escapes valid UTF-8 for use as text or as an attribute value in HTML or XML.
std::string escaped(std::string_view text);

// Estimates the width in pixels. The reader's browser picks the font, so it cannot be exact.
double width_of(std::string_view text);
std::string shortened(std::string_view text, double width);

// Shows three significant digits, or all digits before the point, as in "99,509 images/s" and
// "0.980 calls/s".
std::string quantity(double value, std::string_view unit);
// Formats a quantity with an SI prefix that suits a small value, as in "5.56 mJ".
std::string small_quantity(double value, std::string_view unit);
// Formats a quantity without trailing zeros after the point, as in "10 ms".
std::string round_quantity(double value, std::string_view unit);

}  // namespace pixrush::bench::report
