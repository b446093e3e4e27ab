// These functions round neighbouring samples as from_float() does, and pack them into one word with
// the first at the low end.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::gpu {

__device__ __forceinline__ u32 round_to_halves(float first, float second) {
#if __CUDA_ARCH__ >= 800
  u32 pair = 0;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return to_half(first).bits | u32{to_half(second).bits} << 16;
#endif
}

__device__ __forceinline__ u32 round_to_bytes(float a, float b, float c, float d) {
#ifdef __CUDA_ARCH__
  return pack_saturated(__float2int_rn(a), __float2int_rn(b), __float2int_rn(c), __float2int_rn(d));
#else
  return pack_saturated(from_float<u8>(a), from_float<u8>(b), from_float<u8>(c), from_float<u8>(d));
#endif
}

}  // namespace pixrush::gpu
