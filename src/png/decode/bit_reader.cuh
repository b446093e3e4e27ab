#pragma once

#include "gpu/intrinsics.cuh"

namespace pixrush::png {

// One thread's place in a deflate stream, whose bits count from the lowest.
class BitReader {
 public:
  __device__ __forceinline__ BitReader(const u32* words, u32 bit)
      : words_(words),
        bit_(bit),
        low_(__ldg(words + bit / 32)),
        high_(__ldg(words + bit / 32 + 1)),
        ahead_(__ldg(words + bit / 32 + 2)) {}

  [[nodiscard]] __device__ __forceinline__ u32 bit() const { return bit_; }
  [[nodiscard]] __device__ __forceinline__ u32 peek() const {
    return __funnelshift_r(low_, high_, bit_);
  }

  // By at most 32 bits.
  __device__ __forceinline__ void move_to(u32 bit) {
    const bool in_next_word = ((bit ^ bit_) & 32) != 0;
    bit_ = bit;
    low_ = in_next_word ? high_ : low_;
    high_ = in_next_word ? ahead_ : high_;
    gpu::load_if(in_next_word, ahead_, words_ + 2 + bit / 32);
  }

  // Fewer than 32.
  __device__ __forceinline__ u32 take(u32 count) {
    const u32 bits = peek() & ((1U << count) - 1);
    move_to(bit_ + count);
    return bits;
  }

 private:
  const u32* words_;
  u32 bit_;
  u32 low_;
  u32 high_;
  u32 ahead_;  // Loaded a word early, so that no step waits for it.
};

}  // namespace pixrush::png
