// What a scan needs to know of strings of bits, to join them end to end.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::jpeg::encoder {

struct BitString {
  // In `length`: the string starts afresh, and what came before it does not count.
  static constexpr u32 kCut = 1U << 31;

  u32 tail;  // Its last 32 bits, with zeros before them if it is shorter.
  u32 length;

  [[nodiscard]] __device__ __forceinline__ u32 bits() const { return length & ~kCut; }

  [[nodiscard]] __device__ __forceinline__ BitString then(BitString later) const {
    // A cut makes the shift 32 too.
    return {__funnelshift_lc(0, tail, later.length) | later.tail,
            later.length >= kCut ? later.length : length + later.length};
  }
};

}  // namespace pixrush::jpeg::encoder
