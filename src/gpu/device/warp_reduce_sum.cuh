// A sum over a warp, which is one instruction from Ampere on.
#pragma once

#include "gpu/device/block.cuh"

namespace pixrush::gpu {

// Returns the sum of all lanes' values in every lane.
__device__ __forceinline__ int warp_reduce_sum(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
#pragma unroll
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    value += shuffle(value, threadIdx.x ^ distance);
  }
  return value;
#endif
}

}  // namespace pixrush::gpu
