// Single instructions for sums over a warp and for lists, each with a twin for the emulator.
#pragma once

#include "gpu/block.cuh"

namespace pixrush::gpu {

// Of all lanes' values, in every lane.
__device__ __forceinline__ int warp_total(int value) {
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

// `sum`, plus the products of the unsigned `bytes` with the signed bytes of `weights`.
__device__ __forceinline__ int weigh_bytes(u32 bytes, u32 weights, int sum) {
#ifdef __CUDA_ARCH__
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(bytes), "r"(weights));
#else
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<u8>(bytes >> shift) * static_cast<std::int8_t>(weights >> shift);
  }
#endif
  return sum;
}

// Returns the value before.
__device__ __forceinline__ u32 swap_atomically(u32* at, u32 value) {
#ifdef __CUDACC__
  return atomicExch(at, value);
#else
  return std::exchange(*at, value);
#endif
}

}  // namespace pixrush::gpu
