// Searches bitmaps, and writes deflate's bits, lowest first, into zeroed words that threads share.
#pragma once

#include "formats/png/encode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::png::encoder {

// Returns a mask of the bits from `first` on. `first` may be 32 or more.
__device__ __forceinline__ u32 bits_from(u32 first) { return __funnelshift_lc(0, ~0U, first); }

// Returns the index of the last set bit at or before `bit`. There must be such a bit.
__device__ __forceinline__ u32 last_set_up_to(const u32* words, u32 bit) {
  u32 word = bit / 32;
  u32 earlier = words[word] & ~bits_from(bit % 32 + 1);
  while (earlier == 0) {
    earlier = words[--word];
  }
  return 32 * word + 31 - __clz(static_cast<int>(earlier));
}

// Returns the index of the first set bit after `bit`, or the number of all bits if there is none.
__device__ __forceinline__ u32 first_set_after(const u32* words, u32 word_count, u32 bit) {
  u32 word = bit / 32;
  u32 later = words[word] & bits_from(bit % 32 + 1);
  while (later == 0 && ++word < word_count) {
    later = words[word];
  }
  return 32 * word + (later != 0 ? __ffs(static_cast<int>(later)) - 1 : 0);
}

// ORs `bits` into the words at `first_bit`. It always accesses the following word too.
__device__ __forceinline__ void put_bits(u32* words, u32 first_bit, u32 bits) {
  atomicOr(&words[first_bit / 32], bits << first_bit % 32);
  atomicOr(&words[first_bit / 32 + 1], __funnelshift_l(bits, 0, first_bit));
}

__device__ __forceinline__ Code join(Code first, u32 bits, u32 count) {
  return Code::of(first.bits() | bits << first.count(), first.count() + count);
}

constexpr u32 kBlockTypeBits = 3;

__device__ __forceinline__ u32 block_type_bits(BlockType type, bool is_last) {
  return static_cast<u32>(type) << 1 | static_cast<u32>(is_last);
}

}  // namespace pixrush::png::encoder
