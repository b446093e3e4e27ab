// The arithmetic that the kernels on 8-bit samples share.
#pragma once

#include "gpu/device/intrinsics.cuh"
#include "ops/resize/job.hpp"
#include "ops/samples.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::resize {

// Applies change(color, alpha) to words of whole pixels whose last channel is alpha.
template <int kChannels, int kCount, class Change>
__device__ __forceinline__ void with_alpha(Words<kCount>& words, const Change& change) {
#pragma unroll
  for (u32& word : words.of) {
    const u32 second = word >> 8 & 255;
    const u32 last = word >> 24;
    word = change(word & 255, kChannels == 4 ? last : second) |
           (kChannels == 4 ? change(second, last) : second) << 8 |
           change(word >> 16 & 255, last) << 16 | last << 24;
  }
}

// These two do nothing to pixels of one or three channels.
template <int kChannels, int kCount>
__device__ __forceinline__ void premultiply_if(bool condition, Words<kCount>& words) {
  if (kChannels % 2 == 0 && condition) {
    with_alpha<kChannels>(words, [](u32 a, u32 b) { return premultiplied(a, b); });
  }
}

template <int kChannels, int kCount>
__device__ __forceinline__ void unpremultiply_if(bool condition, Words<kCount>& words) {
  if (kChannels % 2 == 0 && condition) {
    with_alpha<kChannels>(words, [](u32 a, u32 b) { return unpremultiplied(a, b); });
  }
}

// Turns sums of products with the weights' digits into samples.
template <bool kIsSigned>
struct DigitSums {
  // The digits are added by Horner's rule, from the highest. The last step adds the half that
  // rounds.
  __device__ __forceinline__ static u32 before_digit(int digit, u32 sum) {
    constexpr u32 kHalf = kIsSigned ? kHalfWeight : 4 * kHalfWeight;
    return digit == kDigits - 1 ? 0 : sum * 256 + (digit == 0 ? kHalf : 0);
  }
  __device__ __forceinline__ static void before_digit(int digit, u32 (&sums)[4]) {
#pragma unroll
    for (u32& sum : sums) {
      sum = before_digit(digit, sum);
    }
  }

  // Returns two samples in the lower half of a word.
  __device__ __forceinline__ static u32 pair(u32 low, u32 high) {
    return kIsSigned ? word(low, high, 0) : __byte_perm(low, high, 0x73);
  }
  // Returns two samples below those of a pair.
  __device__ __forceinline__ static u32 word(u32 low, u32 high, u32 upper_pair) {
    if constexpr (kIsSigned) {
      return gpu::shift_in_saturated(static_cast<int>(low) >> kWeightBits,
                                     static_cast<int>(high) >> kWeightBits, upper_pair);
    } else {
      return __byte_perm(__byte_perm(low, high, 0x73), upper_pair, 0x5410);
    }
  }
};

// The weights of a pair of outputs in a table of the format `quads`.
class PairWeights {
 public:
  // Past the last pair, a lane takes the last.
  __device__ __forceinline__ PairWeights(const u32* table, int quads, const Window& window,
                                         int pair, bool flips)
      : quads_(quads) {
    pair = min(pair, (window.count - 1) / 2);
    first_quad_ = window.first_of(2 * pair, 2 * pair + 2, flips) / kQuadSamples;
    digits_ = reinterpret_cast<const uint2*>(table) + static_cast<size_t>(pair) * quads * kDigits;
  }

  // Returns a word for each output of the pair. `quad` counts from the axis's first sample.
  [[nodiscard]] __device__ __forceinline__ uint2 at(int quad, int digit) const {
    const auto index = static_cast<u32>(quad - first_quad_);
    return index < static_cast<u32>(quads_) ? digits_[index * kDigits + digit] : uint2{};
  }

 private:
  const uint2* digits_;
  int first_quad_;
  int quads_;
};

}  // namespace pixrush::ops::resize
