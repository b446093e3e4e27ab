// In a round, each thread of a thread block finds the tokens in a subsequence of one deflate block.
#pragma once

#include "deflate/code_tables.cuh"

namespace pixrush::flate {

class Round {
 public:
  // Divides the bits from `from_bit`, where a token starts, to `to_bit` into rounds of equal size,
  // and describes the first of them.
  __device__ __forceinline__ Round(u32 from_bit, u32 to_bit) : from_bit_(from_bit) {
    // With this size, a block of zlib's 16,383 tokens takes one round.
    constexpr u32 kMaxSubsequenceBits = 640;
    const u32 bits = to_bit - from_bit;
    const u32 rounds = divide_up(bits, kChainThreads * kMaxSubsequenceBits);
    // A subsequence has whole bytes, which stored blocks need.
    subsequence_bits_ =
        max(round_up(divide_up(bits, rounds * kChainThreads), 8), kMinSubsequenceBits);
    to_bit_ = from_bit + min(bits, kChainThreads * subsequence_bits_);
    subsequences_ = divide_up(to_bit_ - from_bit, subsequence_bits_);
  }

  [[nodiscard]] __device__ __forceinline__ u32 subsequences() const { return subsequences_; }
  [[nodiscard]] __device__ __forceinline__ u32 begin_of(u32 subsequence) const {
    return from_bit_ + subsequence * subsequence_bits_;
  }
  [[nodiscard]] __device__ __forceinline__ u32 end_of(u32 subsequence) const {
    return min(begin_of(subsequence + 1), to_bit_);
  }

 private:
  u32 from_bit_;
  u32 to_bit_;
  u32 subsequence_bits_;
  u32 subsequences_;
};

struct RoundState {
  Subsequence subsequences[kChainThreads];
  u32 entry_bits[kChainThreads];
  // The subsequences to decode again. The list is compact, so that few warps repeat their work.
  u16 wrong[kChainThreads];
  u32 wrong_count;
  u32 first_wrong;
  u32 first_stop;
};

// Counts the tokens that start from `bit` up to `end_bit`, and their inflated bytes.
__device__ __forceinline__ Subsequence measure_subsequence(const CodeTables& tables,
                                                           const u32* stream, u32 bit,
                                                           u32 end_bit) {
  constexpr u32 kLiteralCounts = Subsequence::kToken + 1;
  SymbolReader reader(tables, stream, bit);
  u32 counts = 0;
  u32 stop = Entry::kIsFixedBoundary;
  while (reader.bit() < end_bit && stop == Entry::kIsFixedBoundary) {
    // A distance counts as a literal does, and its length adds the match's other bytes.
    stop = reader
               .read_until(end_bit, Entry::kIsNoToken,
                           [&](SymbolReader::Symbol symbol) {
                             const u32 other_bytes = symbol.entry.length(symbol.bits) - 1;
                             counts += symbol.entry.is_length() ? other_bytes : kLiteralCounts;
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

struct RoundResult {
  u32 subsequences;  // The count up to and including the first that stops.
  u32 passes;
};

// Fills the state's subsequences. Each thread guesses where its first token starts. The first guess
// is right, so all are right once each equals the exit of the subsequence before it. Every pass
// corrects at least one more guess.
__device__ __forceinline__ RoundResult measure_round(const CodeTables& tables, const u32* stream,
                                                     const Round& round, RoundState& state) {
  // From 112 to 256 it makes little difference: a longer overlap costs what it saves in repairs.
  constexpr u32 kOverlapBits = 160;
  static_assert(kOverlapBits <= kMinSubsequenceBits);
  const u32 thread = threadIdx.x;
  const bool is_in_round = thread < round.subsequences();
  bool has_work = is_in_round;
  u32 subsequence = thread;
  u32 entry_bit = round.begin_of(thread);
  if (has_work && thread > 0) {
    entry_bit = guess_token_start(tables, stream, entry_bit, kOverlapBits);
  }
  for (u32 passes = 1;; ++passes) {
    if (has_work) {
      state.entry_bits[subsequence] = entry_bit;
      state.subsequences[subsequence] =
          measure_subsequence(tables, stream, entry_bit, round.end_of(subsequence));
    }
    if (thread == 0) {
      state.wrong_count = 0;
      state.first_wrong = kChainThreads;
      state.first_stop = round.subsequences() - 1;
    }
    __syncthreads();
    if (is_in_round && state.subsequences[thread].stops()) {
      atomicMin(&state.first_stop, thread);
    }
    if (is_in_round && thread > 0 && !state.subsequences[thread - 1].stops() &&
        state.subsequences[thread - 1].exit_bit != state.entry_bits[thread]) {
      atomicMin(&state.first_wrong, thread);
      state.wrong[atomicAdd(&state.wrong_count, 1U)] = thread;
    }
    __syncthreads();
    if (state.first_wrong > state.first_stop) {
      return {state.first_stop + 1, passes};
    }
    has_work = thread < state.wrong_count;
    if (has_work) {
      subsequence = state.wrong[thread];
      entry_bit = state.subsequences[subsequence - 1].exit_bit;
    }
    __syncthreads();
  }
}

}  // namespace pixrush::flate
