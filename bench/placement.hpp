// Holds the planner to account: a grid of jobs, each predicted and then timed on every engine.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "bench/results.hpp"

namespace pixrush::bench {

constexpr std::string_view kPlacementCase = "placement";

// Calibrates first. `folder` has the standard sets. Without a GPU there is no choice, and no row.
void measure_placement(const std::filesystem::path& folder, Results& results,
                       const std::function<void(const std::string&)>& say);

}  // namespace pixrush::bench
