#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// Returns files that stand for all `count` inputs, or none if looking at them would itself cost
// much, or use them up.
std::vector<Source> sample_of(size_t count, const std::function<std::string(size_t)>& path_at);

// Keeps a command on the CPU if it is done there before CUDA would have started and helped. `work`
// is what is done to the inputs beyond the wishes.
void spare_start_up(Wishes& wishes, const std::vector<Source>& sample, size_t count,
                    std::optional<OperationKind> work = {});

}  // namespace pixrush::cli
