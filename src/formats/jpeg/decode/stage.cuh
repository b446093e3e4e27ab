// Launches the kernels of the sequential decoder's chain, each while its predecessor still runs.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/dependent_launch.cuh"

namespace pixrush::jpeg {

// The upload is complete before the first stage begins, so a kernel may read its task before it
// waits for its predecessor.
template <class... Params, class... Args>
void launch_stage(void (*kernel)(gpu::DependentLaunch, Job, Params...), gpu::Grid grid,
                  Stream stream, const Job& job, const Args&... args) {
  grid.may_overlap = job.tuning.launches_overlap;
  gpu::launch_dependent(kernel, grid, stream, job, args...);
}

}  // namespace pixrush::jpeg
