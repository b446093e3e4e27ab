// A round: the threads of a block each take a stretch of one deflate block, and find its tokens.
#pragma once

#include "deflate/code_tables.cuh"

namespace pixrush::flate {

class Round {
 public:
  // The first of as many even rounds as it takes from `from_bit`, where a token starts, to
  // `to_bit`.
  __device__ __forceinline__ Round(u32 from_bit, u32 to_bit) : from_bit_(from_bit) {
    // A block of zlib's 16,383 tokens then takes one round.
    constexpr u32 kLongestStretchBits = 640;
    const u32 bits = to_bit - from_bit;
    const u32 rounds = divide_up(bits, kChainThreads * kLongestStretchBits);
    // In whole bytes, for stored blocks.
    stretch_bits_ = max(round_up(divide_up(bits, rounds * kChainThreads), 8), kMinSubsequenceBits);
    to_bit_ = from_bit + min(bits, kChainThreads * stretch_bits_);
    stretches_ = divide_up(to_bit_ - from_bit, stretch_bits_);
  }

  [[nodiscard]] __device__ __forceinline__ u32 stretches() const { return stretches_; }
  [[nodiscard]] __device__ __forceinline__ u32 begin_of(u32 stretch) const {
    return from_bit_ + stretch * stretch_bits_;
  }
  [[nodiscard]] __device__ __forceinline__ u32 end_of(u32 stretch) const {
    return min(begin_of(stretch + 1), to_bit_);
  }

 private:
  u32 from_bit_;
  u32 to_bit_;
  u32 stretch_bits_;
  u32 stretches_;
};

struct RoundState {
  Subsequence stretches[kChainThreads];
  u32 entry_bits[kChainThreads];
  u16 wrong[kChainThreads];  // Packed, so that few warps repeat their work.
  u32 wrong_count;
  u32 first_wrong;
  u32 first_stop;
};

// The tokens that start from `bit` until `end_bit`.
__device__ __forceinline__ Subsequence measure_stretch(const CodeTables& tables, const u32* stream,
                                                   u32 bit, u32 end_bit) {
  constexpr u32 kLiteralCounts = Subsequence::kToken + 1;
  SymbolReader reader(tables, stream, bit);
  u32 counts = 0;
  u32 stop = Entry::kIsSeam;
  while (reader.bit() < end_bit && stop == Entry::kIsSeam) {
    // A distance counts as a literal, and its length as the rest of the match.
    stop = reader
               .read_until(end_bit, Entry::kIsNoToken,
                           [&](SymbolReader::Symbol symbol) {
                             const u32 rest = symbol.entry.length(symbol.bits) - 1;
                             counts += symbol.entry.is_length() ? rest : kLiteralCounts;
                           })
               .flags(Entry::kIsNoToken);
    counts -= stop != 0 ? kLiteralCounts : 0;
  }
  if (stop == Entry::kIsInvalidDistance) {
    return {reader.bit(), Subsequence::kIsInvalid};  // The counts hold half a match.
  }
  return {reader.bit(), counts + (stop == Entry::kEndsBlock ? Subsequence::kEndsBlock : 0) +
                            (stop == Entry::kIsInvalid ? Subsequence::kIsInvalid : 0)};
}

struct Measured {
  u32 stretches;  // As far as the first that stops.
  u32 passes;
};

// Fills the state's stretches. Each thread guesses where its first token starts. The first guess is
// true, so all are once each equals the exit before it; and every pass puts at least one more
// right.
__device__ __forceinline__ Measured measure_round(const CodeTables& tables, const u32* stream,
                                                  const Round& round, RoundState& state) {
  // From 112 to 256 it makes little difference: what a run-up saves in repairs, it costs itself.
  constexpr u32 kRunUpBits = 160;
  static_assert(kRunUpBits <= kMinSubsequenceBits);
  const u32 own = threadIdx.x;
  const bool is_in_round = own < round.stretches();
  bool has_work = is_in_round;
  u32 stretch = own;
  u32 entry_bit = round.begin_of(own);
  if (has_work && own > 0) {
    entry_bit = run_up(tables, stream, entry_bit, kRunUpBits);
  }
  for (u32 passes = 1;; ++passes) {
    if (has_work) {
      state.entry_bits[stretch] = entry_bit;
      state.stretches[stretch] = measure_stretch(tables, stream, entry_bit, round.end_of(stretch));
    }
    if (own == 0) {
      state.wrong_count = 0;
      state.first_wrong = kChainThreads;
      state.first_stop = round.stretches() - 1;
    }
    __syncthreads();
    if (is_in_round && state.stretches[own].stops()) {
      atomicMin(&state.first_stop, own);
    }
    if (is_in_round && own > 0 && !state.stretches[own - 1].stops() &&
        state.stretches[own - 1].exit_bit != state.entry_bits[own]) {
      atomicMin(&state.first_wrong, own);
      state.wrong[atomicAdd(&state.wrong_count, 1U)] = own;
    }
    __syncthreads();
    if (state.first_wrong > state.first_stop) {
      return {state.first_stop + 1, passes};
    }
    has_work = own < state.wrong_count;
    if (has_work) {
      stretch = state.wrong[own];
      entry_bit = state.stretches[stretch - 1].exit_bit;
    }
    __syncthreads();
  }
}

}  // namespace pixrush::flate
