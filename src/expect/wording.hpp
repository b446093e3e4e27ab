#pragma once

#include <string>

namespace pixrush::expect {

// Formats a time with three digits, in the unit that suits it.
std::string duration_text(double seconds);

}  // namespace pixrush::expect
