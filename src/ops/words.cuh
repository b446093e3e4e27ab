// Loads and stores of unaligned bytes, made with aligned 32-bit words.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::ops {

template <int kCount>
struct Words {
  u32 of[kCount];
};

__device__ __forceinline__ u32 bytes_past_word(const void* at) {
  return static_cast<u32>(reinterpret_cast<size_t>(at)) % 4;
}

// Reads the aligned words that cover the bytes, and so up to three extra bytes at either end.
template <int kCount>
__device__ __forceinline__ Words<kCount> load_words(const u8* at) {
  const u32 shift = bytes_past_word(at);
  const auto* aligned = reinterpret_cast<const u32*>(at - shift);
  Words<kCount + 1> loaded;
#pragma unroll
  for (int i = 0; i <= kCount; ++i) {
    loaded.of[i] = i < kCount || shift != 0 ? __ldg(aligned + i) : 0;
  }
  Words<kCount> words;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    words.of[i] = __funnelshift_r(loaded.of[i], loaded.of[i + 1], 8 * shift);
  }
  return words;
}

template <int kCount>
__device__ __forceinline__ void store_words(u8* at, const Words<kCount>& words) {
  const u32 head = 4 - bytes_past_word(at);
  if (head == 4) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      reinterpret_cast<u32*>(at)[i] = words.of[i];
    }
    return;
  }
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const bool is_head = i < head;
    at[is_head ? i : 4 * (kCount - 1) + i] =
        (is_head ? words.of[0] : words.of[kCount - 1]) >> 8 * i;
  }
#pragma unroll
  for (int i = 0; i + 1 < kCount; ++i) {
    reinterpret_cast<u32*>(at + head)[i] = __funnelshift_r(words.of[i], words.of[i + 1], 8 * head);
  }
}

}  // namespace pixrush::ops
