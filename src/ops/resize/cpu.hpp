// The CPU engine.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ops/host.hpp"
#include "ops/resize/recipe.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

// Makes the rows of a band, of which the first is the first of `rows`.
using Paint = std::function<void(const Rows& rows)>;

// Calls visit(band, paint) on all threads, for bands that cover the canvas of each image that has a
// recipe.
void resize_on_cpu(std::span<const std::optional<Recipe>> recipes,
                   std::span<const ImageView> sources, const Host& host,
                   const std::function<void(const Band&, const Paint&)>& visit);

}  // namespace pixrush::ops::resize
