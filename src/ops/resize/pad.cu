#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::resize {
namespace pad_kernel {

// One thread handles one pixel of a canvas.
__global__ void __launch_bounds__(kThreads)
    fill_margins(const __grid_constant__ gpu::BatchParams<PadJob> batch, gpu::Workspace workspace) {
  const auto [job, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const Rows canvas = job.canvas.resolve(workspace, repeat);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / canvas.width >= static_cast<u32>(canvas.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % canvas.width);
  const auto y = static_cast<int>(thread / canvas.width);
  const Crop& covered = job.covered;
  if (x < covered.left || x >= covered.right || y < covered.top || y >= covered.bottom) {
    u8* pixel = canvas.row(y) + static_cast<size_t>(x) * job.canvas.pixel_stride_bytes;
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c < job.channels) {
        store_sample(job.canvas.in_channel(pixel, c), job.fill[c], job.sample_bytes);
      }
    }
  }
}

}  // namespace pad_kernel

void pad(const gpu::BatchParams<PadJob>& batch, gpu::Workspace workspace, Stream stream) {
  using namespace pad_kernel;
  gpu::launch(fill_margins, gpu::user_stream_grid(batch.blocks, kThreads), stream, batch,
              workspace);
}

}  // namespace pixrush::ops::resize
