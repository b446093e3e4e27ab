// Measures the planner's accuracy: each job of a grid is predicted, and then timed on every engine.
#pragma once

#include <filesystem>
#include <string_view>

#include "bench/measure/runner.hpp"

namespace pixrush::bench {

constexpr std::string_view kPlacementCase = "placement";

// Calibrates the machine, and then adds the jobs to the results. `folder` holds the standard sets.
// Without a GPU the planner has no choice, so nothing is measured.
void measure_placement(const std::filesystem::path& folder, Results& results,
                       const Reporter& reporter);

}  // namespace pixrush::bench
