// The weights are made on the GPU, since a batch of mixed sizes has more of them than the host
// could compute and send in the time of its decode.
#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace weigh_kernel {

// One thread for each result of an axis.
__global__ void __launch_bounds__(kThreads)
    weigh_taps(const __grid_constant__ Weighings all, gpu::Workspace workspace) {
  const auto [job, block] = all.share(workspace, blockIdx.x);
  const Axis& axis = job.axis;
  if (block * kThreads + threadIdx.x >= static_cast<u32>(axis.count)) {
    return;
  }
  const auto result = static_cast<int>(block * kThreads + threadIdx.x);
  const Taps taps = axis.taps(result);
  workspace[job.table.taps][result] = taps;
  double sum = 0;
  for (int tap = 0; tap < taps.count; ++tap) {
    sum += axis.raw_weight(result, taps.first + tap);
  }
  Weights* group = workspace[job.table.weights] + result;
  for (int first = 0; first < taps.count; first += kGroupTaps, group += axis.count) {
    Weights weights{};
#pragma unroll
    for (int i = 0; i < kGroupTaps; ++i) {
      const double raw =
          first + i < taps.count ? axis.raw_weight(result, taps.first + first + i) : 0;
      if (job.for_bytes) {
        const auto weight = static_cast<u32>(weight_of<int>(raw, sum));
#pragma unroll
        for (int part = 0; part < 3; ++part) {
          weights.words[part] |= (weight >> 8 * part & 255) << 8 * i;
        }
      } else {
        weights.words[i] = __float_as_uint(weight_of<float>(raw, sum));
      }
    }
    *group = weights;
  }
}

}  // namespace weigh_kernel

void weigh(const Weighings& all, gpu::Workspace workspace, Stream stream) {
  using namespace weigh_kernel;
  gpu::launch(weigh_taps, gpu::callers_grid(all.blocks, kThreads), stream, all, workspace);
}

}  // namespace pixrush::ops::resize
