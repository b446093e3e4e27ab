// Finds the period of entropy-coded data that repeats itself.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"

namespace pixrush::jpeg {

// Returns whether `count` bits from `first`, which starts a word, recur `period` bits later.
__device__ __forceinline__ bool repeats(const Job& job, const Scan& scan, u32 first, u32 count,
                                        u32 period) {
  if (first + count + period > scan.bits) {
    return false;
  }
  const u32* words = job[scan.words];
  for (u32 bit = first; bit < first + count; bit += 32) {
    if (words[bit / 32] != window_at(words, bit + period)) {
      return false;
    }
  }
  return true;
}

// Returns the bits in a cycle of blocks that each have a DC difference of 0 and no AC coefficient.
__device__ __forceinline__ u32 flat_period(const Job& job, const Scan& scan) {
  u32 period = 0;
  for (u32 i = 0; i < 2 * scan.cycle; i += scan.coding == Coding::sequential ? 1 : 2) {
    const HuffmanSpec& spec = job[job.specs][2 * (scan.first_pair + scan.pair_of(i / 2)) + i % 2];
    u32 length = 1;
    for (u32 at = 0, end = spec.counts[0];
         length < kMaxCodeBits && (at == end || spec.symbols[at] != 0);) {
      if (at == end) {
        end += spec.counts[length++];
      } else {
        ++at;
      }
    }
    period += length;
  }
  return period;
}

// Returns the length of the last few cycles of blocks before `bit`, if the data goes on repeating
// with that period, and otherwise 0. `bit` starts a word, and the bitmap before it is correct.
__device__ __forceinline__ u32 pattern_period(const Job& job, const Scan& scan, u32 bit) {
  // This covers the longest MCU. Shifting a state parses up to one period for each subsequence.
  constexpr u32 kMaxPeriodWords = 256;
  u32 last_start = 0;
  u32 starts = 0;
  for (u32 back = 1; back <= min(bit / 32, kMaxPeriodWords); ++back) {
    for (u32 bitmap = job[scan.start_bitmap][bit / 32 - back]; bitmap != 0; ++starts) {
      const u32 highest = 31 - __clz(static_cast<int>(bitmap));
      bitmap ^= 1U << highest;
      const u32 start = bit - 32 * back + highest;
      last_start = starts == 0 ? start : last_start;
      const u32 period = last_start - start;
      if (period > 0 && starts % scan.cycle == 0 &&
          repeats(job, scan, bit, period + kSubsequenceBits, period)) {
        return period;
      }
    }
  }
  return 0;
}

}  // namespace pixrush::jpeg
