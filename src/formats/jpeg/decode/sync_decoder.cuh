// Parses the entropy-coded data without decoding its values, to find where blocks start.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

// The decoder's state between two symbols. The default is the start of a scan.
struct SyncState {
  u32 bit = 0;    // The next bit, from the start of the subsequence.
  u32 index = 0;  // The next coefficient, which is 0 at the start of a block.
  u32 block = 0;  // The block within the cycle of tables.

  // No step is longer than 31 bits, so the state in which a subsequence is entered packs into 15.
  [[nodiscard]] __device__ __forceinline__ u32 pack() const {
    return index | block << 6 | bit << 10;
  }
  static __device__ __forceinline__ SyncState unpack(u32 packed) {
    return {packed >> 10, packed & 63, packed >> 6 & 15};
  }
};

// An entry of a SkipTable, laid out so that the sum of several entries describes all their symbols.
namespace skip_entry {

constexpr u32 kBit = 1;               // Bits 0-4 count the bits, and bits 5-7 take their carries.
constexpr u32 kCoefficient = 1 << 8;  // Bits 8-13 count the coefficients.
// The entry is void, since the code is long. In a sum, this bit means that the block may have ended
// among the last entry's symbols.
constexpr u32 kVoid = 1 << 14;
constexpr u32 kEndsBlock = 1 << 15;  // This is the sign bit.

}  // namespace skip_entry

// The parser loads this many words after its data. Only the first can affect the result.
constexpr u32 kWordsReadAhead = 2;

// A scan's tables. The symbol tables are seldom needed, so they stay in global memory.
class SyncTables {
  // The steps in one iteration of the parser. With more, too many are void.
  static constexpr u32 kSteps = 6;

  // An entry's low bits are its index modulo the cycle. From bit kTableShift on, it has three bits
  // for the first table of that block and of each following one.
  struct alignas(16) Sequences {
    u32 of[kMaxBlocksPerMcu + kSteps + 1];
  };
  static constexpr u32 kTableShift = 11;
  static constexpr u32 kBlockMask = 15;
  static constexpr u32 kSecondTable = 1 << kTableShift;
  static constexpr u32 kTableMask = 7 << kTableShift;
  static_assert(sizeof(SkipTable) == kSecondTable);

 public:
  static constexpr size_t shared_bytes(u32 pairs) {
    return sizeof(Sequences) + 2 * size_t{pairs} * sizeof(SkipTable);
  }

  // All threads of the block construct the tables together.
  __device__ __forceinline__ SyncTables(const Job& job, const Scan& scan)
      : sequences_(gpu::dynamic_shared<Sequences>()),
        symbols_(job[job.symbol_tables] + 2 * scan.first_pair) {
    gpu::block_copy(reinterpret_cast<SkipTable*>(sequences_ + 1),
                    job[job.skip_tables] + 2 * scan.first_pair, 2 * scan.pairs);
    if (threadIdx.x <= scan.cycle + kSteps) {
      u32 block = threadIdx.x % scan.cycle;
      u32 sequence = block;
      for (u32 i = 0; i < kSteps; ++i, block = block + 1 == scan.cycle ? 0 : block + 1) {
        sequence |= 2 * scan.pair_of(block) << (kTableShift + 3 * i);
      }
      sequences_->of[threadIdx.x] = sequence;
    }
    __syncthreads();
  }

  // Parses while the next bit is before `end_bit` of `words`, which hold no restart. Calls
  // mark(bit) at least once for each block that starts, and returns the number of those blocks. Any
  // bits make progress, since a wrong speculation meets invalid codes even in valid files.
  template <class Mark>
  __device__ __forceinline__ u32 parse(SyncState& state, const u32* words, u32 end_bit,
                                       const Mark& mark) const {
    u32 starts = state.index == 0 ? 1 : 0;
    while (state.bit < end_bit) {
      const u32 sequence = sequences_->of[state.block];
      state.block = sequence & kBlockMask;
      const u32 first_block = state.block;
      if (!skip_symbols(state, words, end_bit, sequence, mark)) {
        skip_symbol(state, words);
      }
      starts += state.block - first_block;
    }
    state.block = sequences_->of[state.block] & kBlockMask;
    return starts - (state.index == 0 ? 1 : 0);
  }

 private:
  // Takes up to kSteps look-ups, each of as many symbols as it holds, but never past the end of a
  // block. Returns false if it stops at a void entry.
  //
  // The latency from one look-up to the next bounds the whole decoder's, so it has no branch and no
  // test. The look-ups simply go on after a stop, and their results are ignored.
  template <class Mark>
  __device__ __forceinline__ bool skip_symbols(SyncState& state, const u32* words, u32 end_bit,
                                               u32 sequence, const Mark& mark) const {
    using skip_entry::kCoefficient;
    // The sum's count of bits starts so high that it reaches this bit when the steps must stop.
    constexpr u32 kStops = kCoefficient / 2;
    constexpr u32 kMaxBits = 64 - kLookupBits + 1;
    constexpr u32 kIndexMask = (kBlockSamples - 1) * kCoefficient;

    const u32* from = words + state.bit / 32;
    u32 window = __funnelshift_l(from[1], from[0], state.bit);
    u32 next_window = __funnelshift_l(from[2], from[1], state.bit);
    const u32 origin = min(end_bit, state.bit + kMaxBits) - kStops;
    u32 sum = state.bit - origin + state.index * kCoefficient;
    u32 reached = sum;
    u32 ended = state.index == 0 ? ~0U : 0;
    sequence |= ~ended & kSecondTable;
    bool goes_on = true;
#pragma unroll
    for (u32 step = 0; step < kSteps; ++step) {
      const int entry = *reinterpret_cast<const i16*>(reinterpret_cast<const u8*>(sequences_ + 1) +
                                                      (sequence & kTableMask) +
                                                      (window >> (32 - kLookupBits)) * sizeof(i16));
      if (goes_on && ended != 0) {
        mark(origin + sum % kCoefficient);
      }
      window = __funnelshift_l(next_window, window, entry);
      next_window = __funnelshift_l(0, next_window, entry);
      ended = gpu::sign_mask(entry);
      sequence = (sequence >> 3 & ended) | ((sequence | kSecondTable) & ~ended);
      sum = (sum + entry) & ~(ended & kIndexMask);
      goes_on = goes_on && (sum & skip_entry::kVoid) == 0;
      reached = goes_on ? sum : reached;
      goes_on = goes_on && (sum & kStops) == 0;
    }
    state.bit = origin + reached % kCoefficient;
    state.index = reached / kCoefficient % kBlockSamples;
    state.block -= static_cast<int>(reached) >> 15;  // Each end has subtracted kEndsBlock.
    return goes_on || (reached & kStops) != 0;
  }

  __device__ __forceinline__ void skip_symbol(SyncState& state, const u32* words) const {
    const u32 table = (sequences_->of[state.block] >> kTableShift & 7) + min(state.index, 1U);
    const Symbol symbol = read_symbol(symbols_[table], window_at(words, state.bit));
    state.bit += symbol.length();
    state.index += symbol.run() + 1;
    if (state.index >= kBlockSamples) {
      state.index = 0;
      ++state.block;
    }
  }

  Sequences* sequences_;  // The skip tables follow.
  const SymbolTable* symbols_;
};

// Parses a subsequence whose words are in shared memory, from a packed state. Calls mark(bit) at
// least once for each block that starts.
template <class Mark>
__device__ __forceinline__ Subsequence parse_subsequence(const Job& job, const Scan& scan,
                                                         const SyncTables& tables, u32 subsequence,
                                                         const u32* words, u32 entry,
                                                         const Mark& mark) {
  SyncState state = SyncState::unpack(entry);
  u32 blocks = 0;
  // A restart resets the state, however the padding before it was parsed.
  for (u32 restarts = scan.segments > 1 ? job[scan.restart_masks][subsequence] : 0;;
       restarts &= restarts - 1) {
    const u32 end_bit =
        restarts == 0 ? kSubsequenceBits : 8 * (__ffs(static_cast<int>(restarts)) - 1);
    blocks += tables.parse(state, words, end_bit, mark);
    if (restarts == 0) {
      break;
    }
    state = {end_bit};
  }
  state.bit -= kSubsequenceBits;
  return {static_cast<u16>(entry), static_cast<u16>(state.pack()), blocks};
}

// These two are marks for parse_subsequence().
struct IgnoreStarts {
  __device__ __forceinline__ void operator()(u32 /*bit*/) const {}
};

class MarkStarts {
 public:
  // Clears a subsequence's bitmap of block starts.
  __device__ __forceinline__ explicit MarkStarts(u32* bitmap) : bitmap_(bitmap) {
    reinterpret_cast<uint4*>(bitmap)[0] = {};
    reinterpret_cast<uint4*>(bitmap)[1] = {};
  }

  // Only this thread uses the bitmap, but it need not wait for an atomic operation.
  __device__ __forceinline__ void operator()(u32 bit) const {
    atomicOr(bitmap_ + bit / 32, __funnelshift_l(0, 1, bit));
  }

 private:
  u32* bitmap_;
};

}  // namespace pixrush::jpeg
