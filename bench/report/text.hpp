// Names and figures as the charts write them.
#pragma once

#include <string>
#include <string_view>

namespace pixrush::bench::report {

// Of valid UTF-8, for the text or an attribute of HTML or XML.
std::string escaped(std::string_view text);

// An estimate, since the reader's browser picks the font.
double width_of(std::string_view text);
std::string shortened(std::string_view text, double width);

// Three digits, or all before the point, as in "99,509 images/s" and "0.980 calls/s".
std::string quantity(double value, std::string_view unit);
// The same with a prefix that suits a small value, as in "5.56 mJ".
std::string small_quantity(double value, std::string_view unit);
// Without the zeros at the end, as in "10 ms".
std::string round_quantity(double value, std::string_view unit);

}  // namespace pixrush::bench::report
