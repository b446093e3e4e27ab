// Zeroes the counters and arrays that the later kernels fill sparsely or with atomics.
#include "deflate/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::flate {
namespace clear_state_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kVectorsPerThread = 4;

__global__ void __launch_bounds__(kThreads) clear(uint4* vectors, size_t count) {
#pragma unroll
  for (u32 i = 0; i < kVectorsPerThread; ++i) {
    const size_t at = (size_t{blockIdx.x} * kVectorsPerThread + i) * kThreads + threadIdx.x;
    if (at < count) {
      vectors[at] = {};
    }
  }
}

}  // namespace clear_state_kernel

void clear_state(const Job& job, Stream stream) {
  using namespace clear_state_kernel;
  const size_t vectors = job.zeroed_bytes / sizeof(uint4);
  gpu::launch(clear, {static_cast<u32>(divide_up(vectors, kThreads * kVectorsPerThread)), kThreads},
              stream, reinterpret_cast<uint4*>(job[job.counters]), vectors);
}

}  // namespace pixrush::flate
