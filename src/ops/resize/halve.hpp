// The CPU engine's short way for the box filter at just half the size.
#pragma once

#include "ops/resize/recipe.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

bool only_halves(const Recipe& recipe);
// `out` has the picture's rows from `top` on.
void halve(const Recipe& recipe, const Rows& source, int top, const Rows& out);

}  // namespace pixrush::ops::resize
