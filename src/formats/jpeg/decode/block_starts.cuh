// Finds a block's first bit from the bitmap and the seek index.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

// The bits between two restart markers. A segment beyond the end of the data is empty.
struct Segment {
  u32 begin;
  u32 end;

  static __device__ __forceinline__ Segment of(const Job& job, const Scan& scan, u32 index) {
    if (index >= scan.segments_found) {
      return {0, 0};
    }
    return {index > 0 ? job[scan.segment_ends][index - 1] : 0, job[scan.segment_ends][index]};
  }

  // Returns the flags to report if the segment's last block ends at `bit`.
  [[nodiscard]] __device__ __forceinline__ u32 flags_at_end(u32 bit) const {
    if (bit > end) {
      return Report::kDataEnds;
    }
    return end - bit >= 8 ? Report::kExtraneousBytes : 0;
  }
};

// Iterates over the starts of the blocks in one restart segment. Padding may add spurious starts,
// so each segment counts from its own beginning.
class BlockStarts {
 public:
  // Seeks to the nth block of the segment.
  __device__ BlockStarts(const Job& job, const Scan& scan, Segment segment, u32 nth)
      : bitmap_(job[scan.start_bitmap]), end_(segment.end), first_bit_(segment.end) {
    const Subsequence* subsequences = job[scan.subsequences];
    if (segment.begin >= segment.end || scan.block_starts == 0) {
      return;
    }
    const u32 rank = nth + (segment.begin > 0 ? count_before(subsequences, segment.begin) : 0);
    if (rank >= scan.block_starts) {
      return;
    }
    const u32* seek_entry = job[scan.seek_index] + rank / kSeekIndexBlocks;
    u32 subsequence = seek_entry[0];
    for (u32 left = seek_entry[1] - subsequence + 1; left > 1; left -= left / 2) {
      subsequence += subsequences[subsequence + left / 2].blocks <= rank ? left / 2 : 0;
    }
    gpu::prefetch(job[scan.words] + subsequence * kSubsequenceWords);
    seek(subsequence, rank - subsequences[subsequence].blocks);
  }

  // Returns the next start, or at least the segment's end if there is none.
  __device__ __forceinline__ u32 next() {
    while (pending_ == 0) {
      first_bit_ += 64;
      if (first_bit_ >= end_) {
        return end_;
      }
      pending_ = reinterpret_cast<const u64*>(bitmap_)[first_bit_ / 64];
    }
    const u64 below = pending_ - 1;
    const u32 bit = first_bit_ + __popcll(below & ~pending_);
    pending_ &= below;
    return bit;
  }

 private:
  [[nodiscard]] __device__ u32 count_before(const Subsequence* subsequences, u32 bit) const {
    u32 count = subsequences[bit / kSubsequenceBits].blocks +
                __popc(bitmap_[bit / 32] & ((1U << bit % 32) - 1));
    for (u32 word = bit / kSubsequenceBits * kSubsequenceWords; word < bit / 32; ++word) {
      count += __popc(bitmap_[word]);
    }
    return count;
  }

  __device__ __forceinline__ void seek(u32 subsequence, u32 skipped) {
    const u64* words = reinterpret_cast<const u64*>(bitmap_ + subsequence * kSubsequenceWords);
    first_bit_ = subsequence * kSubsequenceBits;
    pending_ = words[0];
    bool further = true;
#pragma unroll
    for (u32 i = 1; i < kSubsequenceBits / 64; ++i) {
      const u64 word = words[i];
      const u32 count = __popcll(pending_);
      further = further && skipped >= count;
      if (further) {
        skipped -= count;
        pending_ = word;
        first_bit_ += 64;
      }
    }
#pragma unroll 1
    for (; skipped > 0; --skipped) {
      pending_ &= pending_ - 1;
    }
  }

  const u32* bitmap_;
  u32 end_;
  u32 first_bit_;    // The position of the current 64 bits of the bitmap.
  u64 pending_ = 0;  // The starts among those bits that next() has not returned.
};

}  // namespace pixrush::jpeg
