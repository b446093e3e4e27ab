// Two neighbouring samples, rounded and stored as one.
#pragma once

#include "core/samples.hpp"
#include "gpu/kernel.cuh"

namespace pixrush::gpu {

template <class Sample>
using Pair = std::conditional_t<sizeof(Sample) == 1, u16, u32>;

// What from_float() makes of each, with the first in the low half. For bytes and halves.
template <class Sample>
__device__ __forceinline__ Pair<Sample> round_pair(float first, float second) {
  if constexpr (std::is_same_v<Sample, Half>) {
#if __CUDA_ARCH__ >= 800
    u32 pair = 0;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
#else
    return to_half(first).bits | u32{to_half(second).bits} << 16;
#endif
  } else {
#ifdef __CUDA_ARCH__
    u32 pair = 0;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;"
        : "=r"(pair)
        : "r"(__float2int_rn(second)), "r"(__float2int_rn(first)));
    return pair;
#else
    return from_float<u8>(first) | from_float<u8>(second) << 8;
#endif
  }
}

}  // namespace pixrush::gpu
