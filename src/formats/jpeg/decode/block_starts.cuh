// Finding a block's first bit from what the walks have left.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

// The bits between two restart markers. It is empty if the data ends before it.
struct Segment {
  u32 begin;
  u32 end;

  static __device__ __forceinline__ Segment of(const Job& job, const Scan& scan, u32 index) {
    if (index >= scan.segments_found) {
      return {0, 0};
    }
    return {index > 0 ? job[scan.segment_ends][index - 1] : 0, job[scan.segment_ends][index]};
  }

  // What to report if its last block ends at `bit`.
  [[nodiscard]] __device__ __forceinline__ u32 findings_at_end(u32 bit) const {
    if (bit > end) {
      return Report::kDataEnds;
    }
    return end - bit >= 8 ? Report::kSpareBytes : 0;
  }
};

// The starts of blocks within one restart segment, in order. Its padding may add some that are no
// blocks, so each segment counts from its own beginning.
class BlockStarts {
 public:
  // Goes to the segment's nth.
  __device__ BlockStarts(const Job& job, const Scan& scan, Segment segment, u32 nth)
      : marks_(job[scan.marks]), end_(segment.end), first_bit_(segment.end) {
    const Piece* pieces = job[scan.pieces];
    if (segment.begin >= segment.end || scan.block_starts == 0) {
      return;
    }
    const u32 rank = nth + (segment.begin > 0 ? count_before(pieces, segment.begin) : 0);
    if (rank >= scan.block_starts) {
      return;
    }
    const u32* signpost = job[scan.signposts] + rank / kSignpostBlocks;
    u32 piece = signpost[0];
    for (u32 left = signpost[1] - piece + 1; left > 1; left -= left / 2) {
      piece += pieces[piece + left / 2].blocks <= rank ? left / 2 : 0;
    }
    gpu::prefetch(job[scan.words] + piece * kPieceWords);
    seek(piece, rank - pieces[piece].blocks);
  }

  // Where there is none, the answer is at least the segment's end.
  __device__ __forceinline__ u32 next() {
    while (pending_ == 0) {
      first_bit_ += 64;
      if (first_bit_ >= end_) {
        return end_;
      }
      pending_ = reinterpret_cast<const u64*>(marks_)[first_bit_ / 64];
    }
    const u64 below = pending_ - 1;
    const u32 bit = first_bit_ + __popcll(below & ~pending_);
    pending_ &= below;
    return bit;
  }

 private:
  [[nodiscard]] __device__ u32 count_before(const Piece* pieces, u32 bit) const {
    u32 count = pieces[bit / kPieceBits].blocks + __popc(marks_[bit / 32] & ((1U << bit % 32) - 1));
    for (u32 word = bit / kPieceBits * kPieceWords; word < bit / 32; ++word) {
      count += __popc(marks_[word]);
    }
    return count;
  }

  __device__ __forceinline__ void seek(u32 piece, u32 skipped) {
    const u64* words = reinterpret_cast<const u64*>(marks_ + piece * kPieceWords);
    first_bit_ = piece * kPieceBits;
    pending_ = words[0];
    bool further = true;
#pragma unroll
    for (u32 i = 1; i < kPieceBits / 64; ++i) {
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

  const u32* marks_;
  u32 end_;
  u32 first_bit_;    // Of the 64 marks in hand.
  u64 pending_ = 0;  // Those of them that are yet to come.
};

}  // namespace pixrush::jpeg
