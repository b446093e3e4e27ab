#include "gpu/device/dependent_launch.cuh"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace copy_by_kernel_kernel {

constexpr u32 kThreads = 256;
static_assert(sizeof(uint4) == kCopyAlignment);

// One thread for each vector.
__global__ void __launch_bounds__(kThreads)
    copy_vectors(DependentLaunch launch, u8* to, const u8* from, u32 bytes) {
  const u32 thread = blockIdx.x * kThreads + threadIdx.x;
  const u32 vectors = bytes / sizeof(uint4);
  launch.wait();
  if (thread < vectors) {
    reinterpret_cast<uint4*>(to)[thread] = reinterpret_cast<const uint4*>(from)[thread];
  }
  if (const u32 at = vectors * sizeof(uint4) + thread; at < bytes) {
    to[at] = from[at];
  }
}

}  // namespace copy_by_kernel_kernel

void copy_by_kernel(u8* to, const u8* from, u32 bytes, Stream stream) {
  using namespace copy_by_kernel_kernel;
  launch_dependent(copy_vectors, {divide_up(bytes, kThreads * u32{sizeof(uint4)}), kThreads},
                   stream, to, from, bytes);
}

}  // namespace pixrush::gpu
