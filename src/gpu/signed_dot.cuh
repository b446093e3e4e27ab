// The dot product of unsigned and signed bytes, with its plain twin for the emulator.
#pragma once

#include "gpu/kernel.cuh"

namespace pixrush::gpu {

// `sum`, plus the products of the four unsigned bytes of `a` with the signed ones of `b`.
__device__ __forceinline__ u32 dot_signed_bytes(u32 a, u32 b, u32 sum) {
#ifdef __CUDA_ARCH__
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
  for (int shift = 0; shift < 32; shift += 8) {
    sum += (a >> shift & 255) * static_cast<u32>(static_cast<std::int8_t>(b >> shift));
  }
#endif
  return sum;
}

}  // namespace pixrush::gpu
