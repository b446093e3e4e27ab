#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/recipe.hpp"

namespace pixrush::cli {

// Keeps a command on the CPU if it is done there before CUDA would have started and helped.
// `path_at` gives each of `count` inputs, and `work` is what is done to them beyond the wishes.
void spare_start_up(Wishes& wishes, size_t count, const std::function<std::string(size_t)>& path_at,
                    std::optional<OperationKind> work = {});

}  // namespace pixrush::cli
