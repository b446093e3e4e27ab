#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// Returns a sample of the `count` inputs. Returns no files if reading the sample would be slow or
// would consume a pipe.
std::vector<Source> sample_sources(size_t count, const std::function<std::string(size_t)>& path_at);

// Selects the CPU if the GPU would save less time than CUDA takes to start. `work` is an operation
// that the command runs in addition to those in the settings.
void avoid_cuda_start_up(OutputSettings& settings, const std::vector<Source>& sample, size_t count,
                         std::optional<OperationKind> work = {});

}  // namespace pixrush::cli
