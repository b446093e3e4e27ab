#pragma once

#include <string>

namespace pixrush::plan {

// To three digits, in the unit that suits it.
std::string duration_text(double seconds);

}  // namespace pixrush::plan
