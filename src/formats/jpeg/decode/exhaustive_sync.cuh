// The last resort for a DC or lossless scan that does not self-synchronise, such as that of a ramp.
// Such a scan has few states, so each part of it is parsed from all states in parallel.
#pragma once

#include "formats/jpeg/decode/subsequence_parser.cuh"

namespace pixrush::jpeg {

template <u32 kThreads>
class ExhaustiveSync {
 public:
  __device__ ExhaustiveSync(const Scan& scan, const SubsequenceParser& parser)
      : scan_(scan),
        parser_(parser),
        states_(kBits * scan.cycle),
        subsequences_per_thread_(divide_up(scan.subsequence_count(), kThreads / states_)) {}

  // The number of subsequences that one thread parses. Each takes a few microseconds.
  [[nodiscard]] __device__ u32 subsequences_per_thread() const { return subsequences_per_thread_; }

  // All threads of the block call this, with shared memory for one value each. Afterwards every
  // subsequence has its true states.
  __device__ void run(u32* exits) const {
    const u32 part = threadIdx.x / states_;
    const u32 state = threadIdx.x % states_;
    exits[threadIdx.x] = parse_part(part, state, false);
    __syncthreads();
    if (state == 0) {
      u32 entry = 0;
      for (u32 earlier = 0; earlier < part; ++earlier) {
        entry = exits[earlier * states_ + entry];
      }
      static_cast<void>(parse_part(part, entry, true));
    }
    __syncthreads();
  }

 private:
  static constexpr u32 kBits = 32;  // No symbol reaches further into the next subsequence.
  static_assert(kThreads >= kBits * kMaxBlocksPerMcu);

  // A state's number is its bit, plus kBits times the index of its block within the cycle.
  [[nodiscard]] __device__ u32 parse_part(u32 part, u32 number, bool stores) const {
    u32 state = SyncState{number % kBits, 0, number / kBits}.pack();
    const u32 end = min((part + 1) * subsequences_per_thread_, scan_.subsequence_count());
    for (u32 subsequence = part * subsequences_per_thread_; subsequence < end; ++subsequence) {
      state = stores ? parser_.record(subsequence, state) : parser_.exit_of(subsequence, state);
    }
    const SyncState exit = SyncState::unpack(state);
    return exit.block * kBits + exit.bit;
  }

  const Scan& scan_;
  const SubsequenceParser& parser_;
  u32 states_;
  u32 subsequences_per_thread_;
};

}  // namespace pixrush::jpeg
