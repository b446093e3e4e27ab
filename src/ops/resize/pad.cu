#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace pad_kernel {

// One thread handles one pixel of a canvas.
__global__ void __launch_bounds__(kThreads)
    fill_margins(const __grid_constant__ PadBatch batch, gpu::Workspace workspace) {
  const auto [job, block] = batch.locate(workspace, blockIdx.x);
  const Rows canvas = job.canvas.resolve(workspace);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / canvas.width >= static_cast<u32>(canvas.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % canvas.width);
  const auto y = static_cast<int>(thread / canvas.width);
  if (x < job.left || x >= job.right || y < job.top || y >= job.bottom) {
    u8* pixel = canvas.row(y) + static_cast<size_t>(x) * job.pixel_bytes;
#pragma unroll
    for (u32 i = 0; i < sizeof job.fill; ++i) {
      if (i < job.pixel_bytes) {
        pixel[i] = job.fill[i];
      }
    }
  }
}

}  // namespace pad_kernel

void pad(const PadBatch& batch, gpu::Workspace workspace, Stream stream) {
  using namespace pad_kernel;
  gpu::launch(fill_margins, gpu::user_stream_grid(batch.blocks, kThreads), stream, batch,
              workspace);
}

}  // namespace pixrush::ops::resize
