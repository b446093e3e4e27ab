// The weights are computed on the GPU, since a batch of mixed sizes has more of them than the host
// could compute and upload in the time that the batch takes to decode.
#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace compute_coeffs_kernel {

// One thread computes the taps and weights of one output pixel of an axis.
__global__ void __launch_bounds__(kThreads)
    compute_axis_coeffs(const __grid_constant__ CoeffsBatch batch, gpu::Workspace workspace) {
  const auto [job, block] = batch.locate(workspace, blockIdx.x);
  const Axis& axis = job.axis;
  if (block * kThreads + threadIdx.x >= static_cast<u32>(axis.count)) {
    return;
  }
  const auto output = static_cast<int>(block * kThreads + threadIdx.x);
  const Taps taps = axis.taps(output);
  workspace[job.table.taps][output] = taps;
  double sum = 0;
  for (int tap = 0; tap < taps.count; ++tap) {
    sum += axis.raw_weight(output, taps.first + tap);
  }
  WeightGroup* group = workspace[job.table.weights] + output;
  for (int first = 0; first < taps.count; first += kGroupTaps, group += axis.count) {
    WeightGroup weights{};
#pragma unroll
    for (int i = 0; i < kGroupTaps; ++i) {
      const double raw =
          first + i < taps.count ? axis.raw_weight(output, taps.first + first + i) : 0;
      if (job.for_bytes) {
        const auto weight = static_cast<u32>(normalized_weight<int>(raw, sum));
#pragma unroll
        for (int byte = 0; byte < 3; ++byte) {
          weights.words[byte] |= (weight >> 8 * byte & 255) << 8 * i;
        }
      } else {
        weights.words[i] = __float_as_uint(normalized_weight<float>(raw, sum));
      }
    }
    *group = weights;
  }
}

}  // namespace compute_coeffs_kernel

void compute_coeffs(const CoeffsBatch& batch, gpu::Workspace workspace, Stream stream) {
  using namespace compute_coeffs_kernel;
  gpu::launch(compute_axis_coeffs, gpu::user_stream_grid(batch.blocks, kThreads), stream, batch,
              workspace);
}

}  // namespace pixrush::ops::resize
