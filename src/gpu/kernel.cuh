// What a kernel source needs from its compiler. nvcc builds the product; the tests compile the same
// sources with the host compiler, and the emulator supplies the same names.
#pragma once

#include "core/base.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

constexpr int kWarpSize = 32;
constexpr u32 kAllLanes = 0xFFFFFFFF;

// One-dimensional, since task lists take the place of further dimensions.
struct Grid {
  u32 blocks;
  u32 threads;
  size_t dynamic_shared_bytes = 0;
  // Its blocks go ahead of other streams' waiting ones.
  bool urgent = true;
};

}  // namespace pixrush::gpu

#ifdef __CUDACC__

#include "core/knob.hpp"
#include "gpu/cuda_check.hpp"

namespace pixrush::gpu {

// The block's one shared variable of type T.
template <class T>
__device__ __forceinline__ T& shared() {
  __shared__ T variable;
  return variable;
}

template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ uint4 dynamic_memory[];
  return reinterpret_cast<T*>(dynamic_memory);
}

// A grid of no blocks does nothing.
template <class... Params, class... Args>
void launch(void (*kernel)(Params...), Grid grid, Stream stream, const Args&... args) {
  if (grid.blocks == 0) {
    return;
  }
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributePriority;
  attributes[0].val.priority = grid.urgent ? -knob("PRIO", 1) : 0;
  attributes[1].id = cudaLaunchAttributePreferredSharedMemoryCarveout;
  attributes[1].val.sharedMemCarveout = knob("CARVE", 0);
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.dynamic_shared_bytes, stream, attributes, knob("CARVE", 0) ? 2U : 1U};
  check(cudaLaunchKernelEx(&config, kernel, args...), "launch a kernel");
}

}  // namespace pixrush::gpu

#else
#include "emulator/cuda.hpp"
#endif
