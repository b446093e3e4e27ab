#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"
#include "ops/resize/stacking.hpp"

namespace pixrush::ops::resize {
namespace stack_kernel {

// With fewer, too few loads are in flight.
constexpr u32 kThreadPixels = 4;
constexpr u32 kBlockPixels = kThreads * kThreadPixels;

// One thread for a few pixels of a row, a block's width apart.
template <class Bits, bool kHasDeepRows>
__global__ void __launch_bounds__(kThreads)
    stack_rows(const __grid_constant__ Stacking job, u32 row_blocks, gpu::Workspace workspace) {
  const RowFormat& format = job.format;
  const u32 row = blockIdx.x / row_blocks;
  const u32 first = blockIdx.x % row_blocks * kBlockPixels + threadIdx.x;
  const RowState state = workspace[job.states][row];
  const u8* picture = workspace[job.pictures] + row * job.picture_bytes;
  const u32 largest = kHasDeepRows ? workspace[job.largests][row] : 0;
  Bits* out = reinterpret_cast<Bits*>(job.rows) + row * format.samples();
  u32 from[kThreadPixels];
#pragma unroll
  for (u32 i = 0; i < kThreadPixels; ++i) {
    const u32 pixel = min(first + i * kThreads, format.pixels() - 1);
    from[i] = format.channels * (state == RowState::flipped
                                     ? pixel + format.width - 1 - 2 * (pixel % format.width)
                                     : pixel);
  }
  for (u32 c = 0; c < format.channels; ++c) {
    u32 values[kThreadPixels] = {};
    if (largest > 0) {
#pragma unroll
      for (u32 i = 0; i < kThreadPixels; ++i) {
        const u32 sample = reinterpret_cast<const u16*>(picture)[from[i] + c];
        values[i] = job.normalization.bits_of(sample, largest, c);
      }
    } else if (state != RowState::missing) {
#pragma unroll
      for (u32 i = 0; i < kThreadPixels; ++i) {
        values[i] = __ldg(workspace[job.values] + (256 * c + __ldg(picture + (from[i] + c))));
      }
    }
#pragma unroll
    for (u32 i = 0; i < kThreadPixels; ++i) {
      if (const u32 pixel = first + i * kThreads; pixel < format.pixels()) {
        out[pixel * format.pixel_step + c * format.channel_step] = static_cast<Bits>(values[i]);
      }
    }
  }
}

template <class Bits>
auto kernel_for(const Stacking& job) {
  return job.has_deep_rows ? stack_rows<Bits, true> : stack_rows<Bits, false>;
}

}  // namespace stack_kernel

void stack(const Stacking& job, gpu::Workspace workspace, Stream stream) {
  using namespace stack_kernel;
  const u32 row_blocks = divide_up(job.format.pixels(), kBlockPixels);
  const auto wide = job.format.sample_bytes == 2 ? kernel_for<u16>(job) : kernel_for<u32>(job);
  gpu::launch(job.format.sample_bytes == 1 ? stack_rows<u8, false> : wide,
              gpu::callers_grid(job.count * row_blocks, kThreads), stream, job, row_blocks,
              workspace);
}

}  // namespace pixrush::ops::resize
