// Single instructions that CUDA C++ has no name for. Each has a plain twin, which the emulator runs
// and which a test holds equal to it on a GPU.
#pragma once

#include "gpu/kernel.cuh"

namespace pixrush::gpu {
namespace plain {

// Four values, each clamped to 0..255, with the first in the lowest byte.
PIXRUSH_HOST_DEVICE u32 pack_saturated(int a, int b, int c, int d) {
  const auto clamp = [](int value) { return value < 0 ? 0U : (value > 255 ? 255U : u32(value)); };
  return clamp(a) | clamp(b) << 8 | clamp(c) << 16 | clamp(d) << 24;
}

// `sum`, plus the products of the four unsigned bytes of `a` with those of `b`.
PIXRUSH_HOST_DEVICE int dot_bytes(u32 a, u32 b, int sum) {
  u32 total = sum;
  for (int shift = 0; shift < 32; shift += 8) {
    total += (a >> shift & 255) * (b >> shift & 255);
  }
  return static_cast<int>(total);
}

}  // namespace plain

__device__ __forceinline__ u32 pack_saturated(int a, int b, int c, int d) {
#ifdef __CUDA_ARCH__
  u32 upper = 0;
  u32 packed = 0;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(upper) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(packed) : "r"(b), "r"(a), "r"(upper));
  return packed;
#else
  return plain::pack_saturated(a, b, c, d);
#endif
}

__device__ __forceinline__ int dot_bytes(u32 a, u32 b, int sum) {
#ifdef __CUDA_ARCH__
  return static_cast<int>(__dp4a(a, b, static_cast<u32>(sum)));
#else
  return plain::dot_bytes(a, b, sum);
#endif
}

// Starts fetching global memory that is needed soon. It changes no result.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* memory) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(memory)));
#endif
}

}  // namespace pixrush::gpu
