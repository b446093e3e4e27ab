// Searching words that have a bit for each thread of a block.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::png::encoder {

// A word's bits from `first` on, which may be past its last.
__device__ __forceinline__ u32 bits_from(u32 first) { return __funnelshift_lc(0, ~0U, first); }

// There must be one.
__device__ __forceinline__ u32 last_set_up_to(const u32* words, u32 bit) {
  u32 word = bit / 32;
  u32 earlier = words[word] & ~bits_from(bit % 32 + 1);
  while (earlier == 0) {
    earlier = words[--word];
  }
  return 32 * word + 31 - __clz(static_cast<int>(earlier));
}

// Or the number of all bits.
__device__ __forceinline__ u32 first_set_after(const u32* words, u32 word_count, u32 bit) {
  u32 word = bit / 32;
  u32 later = words[word] & bits_from(bit % 32 + 1);
  while (later == 0 && ++word < word_count) {
    later = words[word];
  }
  return 32 * word + (later != 0 ? __ffs(static_cast<int>(later)) - 1 : 0);
}

}  // namespace pixrush::png::encoder
