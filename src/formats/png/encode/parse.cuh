// Cutting one segment into literals and pieces of matches, with a bit for each of its bytes.
#pragma once

#include "formats/png/encode/bitmap.cuh"
#include "formats/png/encode/tokens.cuh"

namespace pixrush::png::encoder {

constexpr u32 kSegmentWords = kSegmentBytes / sizeof(u32);

// The bits in runs that have room for a match's tokens.
__device__ __forceinline__ u32 in_long_runs(u32 bits) {
  static_assert(kMatchTokens == 4);
  u32 runs = bits & bits >> 1;
  runs &= runs >> 2;
  runs |= runs << 1;
  return runs | runs << 2;
}

struct alignas(16) Segment {
  u32 words[kSegmentWords];

  // Where it equals the bytes of `other_word(i)`.
  template <class Word>
  [[nodiscard]] __device__ __forceinline__ u32 equals(const Word& other_word) const {
    constexpr u32 kTops = 0x80808080;
    u32 differing = 0;
#pragma unroll
    for (u32 done = 0; done < kSegmentWords; ++done) {
      const u32 i = kSegmentWords - 1 - done;
      const u32 difference = words[i] ^ other_word(i);
      const u32 tops = (((difference & ~kTops) + ~kTops) | difference) & kTops;
      differing = __funnelshift_l(tops * 0x00204081, differing, 4);  // Gathers the four on top.
    }
    return ~differing;
  }
};

// It starts with the runs of one byte, and then is offered up to three other distances.
class Parse {
 public:
  static constexpr u32 kMaxOffers = 3;

  __device__ __forceinline__ explicit Parse(u32 equals_last_byte)
      : matched_(in_long_runs(equals_last_byte)), starts_(matched_ & ~(matched_ << 1)) {}

  [[nodiscard]] __device__ __forceinline__ u32 matched() const { return matched_; }
  // Where the pieces start. Each has at least kMatchTokens bytes.
  [[nodiscard]] __device__ __forceinline__ u32 starts() const { return starts_; }

  [[nodiscard]] __device__ __forceinline__ u32 length_from(u32 start) const {
    return __ffs(static_cast<int>(~(followers() >> start >> 1)));
  }
  // 0 for a literal.
  [[nodiscard]] __device__ __forceinline__ u32 distance_at(u32 place) const {
    const u32 number = (odd_numbers_ >> place & 1) + 2 * (high_numbers_ >> place & 1);
    return (matched_ >> place & 1) != 0 ? static_cast<u16>(distances_ >> 16 * number) : 0;
  }

  // Takes each run of `equal` that saves at least `min_gain` literals. A piece that it swallows
  // counts as two. Offers are numbered from 1.
  __device__ __forceinline__ void offer(u32 number, u32 distance, u32 equal, u32 min_gain) {
    const auto gain_of = [&](u32 bytes) -> u32 {
      return __popc(bytes & ~matched_) + 2 * __popc(bytes & bytes << 1 & starts_);
    };
    u32 taken = 0;
    for (u32 left = in_long_runs(equal); gain_of(left) >= min_gain;) {
      const u32 run = left & ~(left + (left & (0 - left)));
      taken |= gain_of(run) >= min_gain ? run : 0;
      left ^= run;
    }
    if (taken == 0) {
      return;
    }
    distances_ |= u64{distance} << 16 * number;
    odd_numbers_ = number % 2 != 0 ? odd_numbers_ | taken : odd_numbers_ & ~taken;
    high_numbers_ = number / 2 != 0 ? high_numbers_ | taken : high_numbers_ & ~taken;
    matched_ |= taken;
    starts_ = (starts_ & ~taken) | ((taken ^ taken << 1) & matched_);
    drop_stubs();
  }

 private:
  [[nodiscard]] __device__ __forceinline__ u32 followers() const { return matched_ & ~starts_; }

  // What is left of an older piece may be too short.
  __device__ __forceinline__ void drop_stubs() {
    const u32 later = followers();
    const u32 first = starts_ & ~(later >> 1 & later >> 2 & later >> 3);
    const u32 second = first << 1 & later;
    matched_ &= ~(first | second | (second << 1 & later));
    starts_ &= ~first;
  }

  u32 matched_;
  u32 starts_;
  // The two bits of the number of each byte's offer, and the distance for each number.
  u32 odd_numbers_ = 0;
  u32 high_numbers_ = 0;
  u64 distances_ = 1;
};

}  // namespace pixrush::png::encoder
