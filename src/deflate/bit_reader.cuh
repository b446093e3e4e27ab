#pragma once

#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {

// One thread's position in a deflate stream. Bits are read from the least significant.
class BitReader {
 public:
  __device__ __forceinline__ BitReader(const u32* stream, u32 bit)
      : origin_bit_(bit / 32 * 32), offset_(bit % 32), ahead_(stream + bit / 32 + 2) {
#pragma unroll
    for (u32 i = 0; i < 3; ++i) {
      words_[i] = __ldg(stream + bit / 32 + i);
    }
  }

  [[nodiscard]] __device__ __forceinline__ u32 bit() const { return origin_bit_ + offset_; }
  // An offset counts bits from the word in which the reader began, so it is small.
  [[nodiscard]] __device__ __forceinline__ u32 offset() const { return offset_; }
  [[nodiscard]] __device__ __forceinline__ int offset_of(u32 bit) const {
    return static_cast<int>(bit - origin_bit_);
  }
  [[nodiscard]] __device__ __forceinline__ u32 peek() const {
    return __funnelshift_r(words_[0], words_[1], offset_);
  }

  // Moves forward by at most 32 bits.
  __device__ __forceinline__ void move_to(u32 offset) {
    gpu::shift_in_word_if((offset ^ offset_) & 32, words_, ahead_, offset / 32);
    offset_ = offset;
  }

  // Reads fewer than 32 bits.
  __device__ __forceinline__ u32 take(u32 count) {
    const u32 bits = gpu::low_bits(peek(), count);
    move_to(offset_ + count);
    return bits;
  }

 private:
  u32 origin_bit_;
  u32 offset_;
  const u32* ahead_;
  u32 words_[3];  // The last word is loaded early, so that no step waits for it.
};

}  // namespace pixrush::flate
