#pragma once

#include "ops/filters/recipe.hpp"
#include "ops/host.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::filters {

void filter_band(const Recipe& recipe, const Rows& in, const Rows& out, const Band& band,
                 const Host& host);

}  // namespace pixrush::ops::filters
