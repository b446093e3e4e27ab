// The last resort for a DC or lossless scan that does not fall into step, as a ramp's does not.
// Such a scan has few states, so each part of it is walked from all of them at once.
#pragma once

#include "formats/jpeg/decode/walk.cuh"

namespace pixrush::jpeg {

template <u32 kThreads>
class EveryState {
 public:
  __device__ EveryState(const Job& job, const Scan& scan, const WalkTables& tables)
      : job_(job),
        scan_(scan),
        tables_(tables),
        states_(kBits * scan.cycle),
        pieces_each_(divide_up(scan.piece_count(), kThreads / states_)) {}

  // The pieces that one thread walks. It takes a few microseconds for each.
  [[nodiscard]] __device__ u32 pieces_each() const { return pieces_each_; }

  // All threads of the block call this, with shared memory for one value each. It leaves every
  // piece true.
  __device__ void run(u32* exits) const {
    const u32 part = threadIdx.x / states_;
    const u32 state = threadIdx.x % states_;
    exits[threadIdx.x] = walk_part(part, state, false);
    __syncthreads();
    if (state == 0) {
      u32 entry = 0;
      for (u32 earlier = 0; earlier < part; ++earlier) {
        entry = exits[earlier * states_ + entry];
      }
      static_cast<void>(walk_part(part, entry, true));
    }
    __syncthreads();
  }

 private:
  static constexpr u32 kBits = 32;  // No symbol reaches further into the next piece.
  static_assert(kThreads >= kBits * kMaxBlocksPerMcu);

  // A state's number is its bit, plus kBits for each block of the cycle before it.
  [[nodiscard]] __device__ u32 walk_part(u32 part, u32 number, bool stores) const {
    u32 state = tables_.block_starts[number / kBits] | number % kBits;
    const u32 end = min((part + 1) * pieces_each_, scan_.piece_count());
    for (u32 piece = part * pieces_each_; piece < end; ++piece) {
      const PieceData data =
          PieceData::load(job_, scan_, piece, job_[scan_.words] + piece * kPieceWords);
      const Walked walked = walk_piece(tables_, scan_, data, state);
      if (stores) {
        walked.store(job_[scan_.marks] + piece * kPieceWords, job_[scan_.pieces][piece]);
      }
      state = walked.exit;
    }
    return (state >> walk::kBlockShift) * kBits + state % kBits;
  }

  const Job& job_;
  const Scan& scan_;
  WalkTables tables_;
  u32 states_;
  u32 pieces_each_;
};

}  // namespace pixrush::jpeg
