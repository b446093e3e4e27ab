#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::png::encoder {

// Words that start with the longest pixel's worth of bytes before those of interest.
template <u32 kWords>
struct Window {
  static constexpr u32 kLeadWords = 2;
  static constexpr u32 kLeadBytes = kLeadWords * sizeof(u32);

  u32 words[kLeadWords + kWords];

  // The bytes that lie `distance`, up to kLeadBytes, before a word of interest.
  [[nodiscard]] __device__ __forceinline__ u32 before(u32 i, u32 distance) const {
    return distance > sizeof(u32) ? __funnelshift_r(words[i], words[i + 1], 0 - 8 * distance)
                                  : __funnelshift_r(words[i + 1], words[i + 2], 0 - 8 * distance);
  }
  [[nodiscard]] __device__ __forceinline__ u32 at(u32 i) const { return words[kLeadWords + i]; }
};

}  // namespace pixrush::png::encoder
