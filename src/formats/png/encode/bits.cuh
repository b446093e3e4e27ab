// Writing deflate's bits, lowest first, into zeroed words that threads share.
#pragma once

#include "formats/png/encode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::png::encoder {

// It may touch the word after them.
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
