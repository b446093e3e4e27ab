#pragma once

#include "ops/color/conversion.hpp"

namespace pixrush::ops::color {

// Of the picture's rows from `top` to `bottom`. For `nv12`, of the pairs of rows that begin there.
void convert_rows(const Conversion& job, DType dtype, int top, int bottom);

}  // namespace pixrush::ops::color
