// The LZ77 parse of one segment into literals and pieces, on masks with a bit for each of its
// bytes. A piece is the part of a match that lies in one segment.
#pragma once

#include "formats/png/encode/bits.cuh"
#include "formats/png/encode/tokens.cuh"

namespace pixrush::png::encoder {

constexpr u32 kSegmentWords = kSegmentBytes / sizeof(u32);

// Keeps the runs of set bits that are long enough to hold a match's tokens.
__device__ __forceinline__ u32 in_long_runs(u32 bits) {
  static_assert(kMatchTokens == 4);
  u32 runs = bits & bits >> 1;
  runs &= runs >> 2;
  runs |= runs << 1;
  return runs | runs << 2;
}

struct alignas(16) Segment {
  u32 words[kSegmentWords];

  // Returns a mask of the bytes that equal those of `other_word(i)`.
  template <class Word>
  [[nodiscard]] __device__ __forceinline__ u32 equals(const Word& other_word) const {
    constexpr u32 kTops = 0x80808080;
    u32 differing = 0;
#pragma unroll
    for (u32 done = 0; done < kSegmentWords; ++done) {
      const u32 i = kSegmentWords - 1 - done;
      const u32 difference = words[i] ^ other_word(i);
      const u32 tops = (((difference & ~kTops) + ~kTops) | difference) & kTops;
      // The product gathers the four bytes' top bits in its highest four bits.
      differing = __funnelshift_l(tops * 0x00204081, differing, 4);
    }
    return ~differing;
  }
};

// A parse starts with the matches of distance 1, and then tries up to three other distances.
class Parse {
 public:
  static constexpr u32 kMaxCandidates = 3;

  __device__ __forceinline__ explicit Parse(u32 equals_last_byte)
      : matched_(in_long_runs(equals_last_byte)), starts_(matched_ & ~(matched_ << 1)) {}

  [[nodiscard]] __device__ __forceinline__ u32 matched() const { return matched_; }
  // Returns a mask of the pieces' starts. Each piece has at least kMatchTokens bytes.
  [[nodiscard]] __device__ __forceinline__ u32 starts() const { return starts_; }

  [[nodiscard]] __device__ __forceinline__ u32 length_from(u32 start) const {
    return __ffs(static_cast<int>(~(continuations() >> start >> 1)));
  }
  // Returns 0 for a literal.
  [[nodiscard]] __device__ __forceinline__ u32 distance_at(u32 position) const {
    const u32 number = (number_low_bits_ >> position & 1) + 2 * (number_high_bits_ >> position & 1);
    return (matched_ >> position & 1) != 0 ? static_cast<u16>(distances_ >> 16 * number) : 0;
  }

  // Takes each run of `equal` that saves at least `min_gain` literals. A piece that the run absorbs
  // counts as two literals. Candidates are numbered from 1.
  __device__ __forceinline__ void try_distance(u32 number, u32 distance, u32 equal, u32 min_gain) {
    const auto gain_of = [&](u32 bytes) -> u32 {
      return __popc(bytes & ~matched_) + 2 * __popc(bytes & bytes << 1 & starts_);
    };
    u32 taken = 0;
    for (u32 remaining = in_long_runs(equal); gain_of(remaining) >= min_gain;) {
      const u32 run = remaining & ~(remaining + (remaining & (0 - remaining)));
      taken |= gain_of(run) >= min_gain ? run : 0;
      remaining ^= run;
    }
    if (taken == 0) {
      return;
    }
    distances_ |= u64{distance} << 16 * number;
    number_low_bits_ = number % 2 != 0 ? number_low_bits_ | taken : number_low_bits_ & ~taken;
    number_high_bits_ = number / 2 != 0 ? number_high_bits_ | taken : number_high_bits_ & ~taken;
    matched_ |= taken;
    starts_ = (starts_ & ~taken) | ((taken ^ taken << 1) & matched_);
    drop_short_pieces();
  }

 private:
  [[nodiscard]] __device__ __forceinline__ u32 continuations() const { return matched_ & ~starts_; }

  // What is left of an older piece may be too short, and then becomes literals.
  __device__ __forceinline__ void drop_short_pieces() {
    const u32 later = continuations();
    const u32 first = starts_ & ~(later >> 1 & later >> 2 & later >> 3);
    const u32 second = first << 1 & later;
    matched_ &= ~(first | second | (second << 1 & later));
    starts_ &= ~first;
  }

  u32 matched_;
  u32 starts_;
  // The two bits of each byte's candidate number, and 16 bits of distance for each number.
  u32 number_low_bits_ = 0;
  u32 number_high_bits_ = 0;
  u64 distances_ = 1;
};

}  // namespace pixrush::png::encoder
