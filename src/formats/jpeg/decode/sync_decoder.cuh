// Parses the entropy-coded data without decoding its values, to find where blocks start.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {

// The decoder's state is one word, laid out so that a step is one addition of a SkipTable entry.
// Zero is the start of an MCU, except for the table bits, which SyncTables::block_starts gives.
namespace sync_state {

constexpr u32 kBitMask = 63;     // Bits 0-5: the next bit, from the start of the current word.
constexpr u32 kIndexShift = 6;   // Bits 6-11: the next coefficient.
constexpr u32 kFull = 1 << 12;   // The index has run past 63.
constexpr u32 kEnded = 1 << 13;  // The EOB symbol has been read.
constexpr u32 kTableShift = 14;  // Bits 14-16: the table. The lowest bit tells AC from DC.
constexpr u32 kInAc = 1 << kTableShift;
constexpr u32 kBlockShift = 26;  // Bits 26-29: the block within the cycle of tables.

}  // namespace sync_state

struct SyncDecoder {
  u32 state;
  u32 next_block;  // The next block's first state. Loading it early keeps it off the critical path.
};

// A scan's tables in shared memory.
struct SyncTables {
  struct alignas(16) BlockStarts {
    // The state at the start of each block of the cycle, and the first state again.
    u32 of[kMaxBlocksPerMcu + 1];
  };

  const u32* block_starts;
  const SkipTable* skips;
  const SymbolTable* symbols;

  // Symbol tables are seldom needed, so a kernel may leave them in global memory.
  static constexpr size_t shared_bytes(u32 pairs, bool with_symbols) {
    return sizeof(BlockStarts) +
           2 * size_t{pairs} * (sizeof(SkipTable) + (with_symbols ? sizeof(SymbolTable) : 0));
  }

  // All threads of the block call this.
  template <bool kWithSymbols>
  static __device__ __forceinline__ SyncTables load(const Job& job, const Scan& scan) {
    auto* starts = gpu::dynamic_shared<BlockStarts>();
    auto* skips = reinterpret_cast<SkipTable*>(starts + 1);
    gpu::block_copy(skips, job[job.skip_tables] + 2 * scan.first_pair, 2 * scan.pairs);
    const SymbolTable* symbols = job[job.symbol_tables] + 2 * scan.first_pair;
    if constexpr (kWithSymbols) {
      auto* copies = reinterpret_cast<SymbolTable*>(skips + 2 * scan.pairs);
      gpu::block_copy(copies, symbols, 2 * scan.pairs);
      symbols = copies;
    }
    if (threadIdx.x <= scan.cycle) {
      const u32 block = threadIdx.x == scan.cycle ? 0 : threadIdx.x;
      starts->of[threadIdx.x] = block << sync_state::kBlockShift | 2 * scan.pair_of(block)
                                                                       << sync_state::kTableShift;
    }
    __syncthreads();
    return {starts->of, skips, symbols};
  }

  [[nodiscard]] __device__ __forceinline__ SyncDecoder decoder_at(u32 state) const {
    return {state, block_starts[(state >> sync_state::kBlockShift) + 1]};
  }

  // A Subsequence stores only a state's bit, index and block. The other fields follow from those.
  static __device__ __forceinline__ u32 pack(u32 state) {
    return (state & (sync_state::kFull - 1)) | state >> sync_state::kBlockShift << 12;
  }
  [[nodiscard]] __device__ __forceinline__ u32 unpack(u32 packed) const {
    const u32 position = packed & (sync_state::kFull - 1);
    return position | block_starts[packed >> 12] |
           (position > sync_state::kBitMask ? sync_state::kInAc : 0);
  }

  // Skips as many symbols as one look-up holds, but never past the end of a block. Any bits make
  // progress, since a wrong speculation meets invalid codes even in valid files. Returns the next
  // bit.
  __device__ __forceinline__ u32 step(SyncDecoder& decoder, u32 window) const {
    constexpr u32 kOffsetMask = 2 * kMaxComponents * sizeof(SkipTable) - sizeof(u16);
    const u32 state = decoder.state;
    const u32 offset =
        __funnelshift_l(window, state >> sync_state::kTableShift, kLookupBits + 1) & kOffsetMask;
    u32 next = state + at_offset<u16>(skips, offset);
    // The block may end among these symbols, or the code is long.
    if ((next & sync_state::kFull) != 0) {
      const Symbol symbol = read_symbol(symbols[state >> sync_state::kTableShift & 7], window);
      next = (state + symbol.length() + ((symbol.run() + 1) << sync_state::kIndexShift)) |
             sync_state::kInAc;
    }
    decoder.state = next;
    if ((next & (sync_state::kFull | sync_state::kEnded)) != 0) {
      decoder.state = (next & sync_state::kBitMask) | decoder.next_block;
      decoder.next_block =
          at_offset<u32>(block_starts + 1, decoder.next_block >> (sync_state::kBlockShift - 2));
    }
    return next & sync_state::kBitMask;
  }

  // Parses while the next bit is before `end_bit` of `word`. Returns the bitmap of block starts.
  __device__ __forceinline__ u32 parse_word(SyncDecoder& decoder, u32 word, u32 next_word,
                                            u32 end_bit) const {
    u32 start_bitmap = 0;
    u32 bit = 0;
    do {
      if ((decoder.state & sync_state::kInAc) == 0) {
        start_bitmap |= __funnelshift_l(0, 1, decoder.state);
      }
      bit = step(decoder, __funnelshift_l(next_word, word, decoder.state));
    } while (end_bit == 32 ? (bit & 32) == 0 : bit < end_bit);
    return start_bitmap;
  }

 private:
  template <class T>
  static __device__ __forceinline__ T at_offset(const void* base, u32 bytes) {
    return *reinterpret_cast<const T*>(static_cast<const u8*>(base) + bytes);
  }
};

// A subsequence's bits, and the next word, into which its last symbol may reach.
struct SubsequenceData {
  u32 words[kSubsequenceWords + 1];
  u32 restart_mask;

  static __device__ __forceinline__ SubsequenceData load(const Job& job, const Scan& scan,
                                                         u32 subsequence, const u32* from) {
    const uint4 low = reinterpret_cast<const uint4*>(from)[0];
    const uint4 high = reinterpret_cast<const uint4*>(from)[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w, from[kSubsequenceWords]},
            scan.segments > 1 ? job[scan.restart_masks][subsequence] : 0};
  }
};

struct SyncInfo {
  u32 entry;
  u32 exit;
  u32 start_bitmap[kSubsequenceWords];

  __device__ __forceinline__ void store(u32* to_bitmap, Subsequence& to_subsequence) const {
    reinterpret_cast<uint4*>(to_bitmap)[0] = {start_bitmap[0], start_bitmap[1], start_bitmap[2],
                                              start_bitmap[3]};
    reinterpret_cast<uint4*>(to_bitmap)[1] = {start_bitmap[4], start_bitmap[5], start_bitmap[6],
                                              start_bitmap[7]};
    u32 blocks = 0;
#pragma unroll
    for (const u32 word : start_bitmap) {
      blocks += __popc(word);
    }
    to_subsequence = {static_cast<u16>(SyncTables::pack(entry)),
                      static_cast<u16>(SyncTables::pack(exit)), blocks};
  }
};

template <bool kHasRestarts>
__device__ __forceinline__ SyncInfo parse_subsequence(const SyncTables& tables,
                                                      const SubsequenceData& data, u32 state) {
  SyncInfo info{state, 0, {}};
  SyncDecoder decoder = tables.decoder_at(state);
#pragma unroll
  for (u32 i = 0; i < kSubsequenceWords; ++i) {
    // A restart resets the state, however the padding before it was parsed.
    for (u32 mask = data.restart_mask >> 4 * i & 15; kHasRestarts && mask != 0; mask &= mask - 1) {
      const u32 restart_bit = 8 * (__ffs(static_cast<int>(mask)) - 1);
      if ((decoder.state & sync_state::kBitMask) < restart_bit) {
        info.start_bitmap[i] |=
            tables.parse_word(decoder, data.words[i], data.words[i + 1], restart_bit);
      }
      decoder = tables.decoder_at(tables.block_starts[0] | restart_bit);
    }
    // No step is longer than 31 bits, so a step starts in every word.
    info.start_bitmap[i] |= tables.parse_word(decoder, data.words[i], data.words[i + 1], 32);
    decoder.state -= 32;
  }
  info.exit = decoder.state;
  return info;
}

__device__ __forceinline__ SyncInfo parse_subsequence(const SyncTables& tables, const Scan& scan,
                                                      const SubsequenceData& data, u32 state) {
  return scan.segments > 1 ? parse_subsequence<true>(tables, data, state)
                           : parse_subsequence<false>(tables, data, state);
}

}  // namespace pixrush::jpeg
