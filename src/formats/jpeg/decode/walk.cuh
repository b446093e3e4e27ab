// Walking the entropy-coded data without decoding it, to learn where blocks start.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {

// A walker's state is one word, laid out so that a step is one addition of a SkipTable's entry.
// Zero is the start of an MCU, but for the tables, which WalkTables::block_starts gives.
namespace walk {

constexpr u32 kBitMask = 63;     // Bits 0-5: the next bit, from the start of the current word.
constexpr u32 kIndexShift = 6;   // Bits 6-11: the next coefficient.
constexpr u32 kFull = 1 << 12;   // The index has run past 63.
constexpr u32 kEnded = 1 << 13;  // The end-of-block symbol has come.
constexpr u32 kTableShift = 14;  // Bits 14-16: the table. The lowest bit tells AC from DC.
constexpr u32 kInAc = 1 << kTableShift;
constexpr u32 kBlockShift = 26;  // Bits 26-29: the block within the cycle of tables.

}  // namespace walk

struct Walker {
  u32 state;
  u32 next_block;  // The state in which it starts. Fetching it early keeps it off the critical
                   // path.
};

// A scan's tables in shared memory.
struct WalkTables {
  struct alignas(16) BlockStarts {
    u32 of[kMaxBlocksPerMcu +
           1];  // The state at the start of each block of the cycle, and the first again.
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
  static __device__ __forceinline__ WalkTables load(const Job& job, const Scan& scan) {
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
      starts->of[threadIdx.x] = block << walk::kBlockShift | 2 * scan.pair_of(block)
                                                                 << walk::kTableShift;
    }
    __syncthreads();
    return {starts->of, skips, symbols};
  }

  [[nodiscard]] __device__ __forceinline__ Walker walker_at(u32 state) const {
    return {state, block_starts[(state >> walk::kBlockShift) + 1]};
  }

  // States as a Piece holds them: bit, index and block. The rest follows from those.
  static __device__ __forceinline__ u32 pack(u32 state) {
    return (state & (walk::kFull - 1)) | state >> walk::kBlockShift << 12;
  }
  [[nodiscard]] __device__ __forceinline__ u32 unpack(u32 packed) const {
    const u32 place = packed & (walk::kFull - 1);
    return place | block_starts[packed >> 12] | (place > walk::kBitMask ? walk::kInAc : 0);
  }

  // Steps over as many symbols as one look-up holds, but never past the end of a block. Any bits at
  // all give some step, since a walker that guessed wrong meets nonsense in sound files.
  // Returns the bit that it reached.
  __device__ __forceinline__ u32 step(Walker& walker, u32 window) const {
    constexpr u32 kOffsetMask = 2 * kMaxComponents * sizeof(SkipTable) - sizeof(u16);
    const u32 state = walker.state;
    const u32 offset =
        __funnelshift_l(window, state >> walk::kTableShift, kLookupBits + 1) & kOffsetMask;
    u32 next = state + at_offset<u16>(skips, offset);
    if ((next & walk::kFull) != 0) {  // The block may end among these symbols, or the code is long.
      const Symbol symbol = read_symbol(symbols[state >> walk::kTableShift & 7], window);
      next = (state + symbol.length() + ((symbol.run() + 1) << walk::kIndexShift)) | walk::kInAc;
    }
    walker.state = next;
    if ((next & (walk::kFull | walk::kEnded)) != 0) {
      walker.state = (next & walk::kBitMask) | walker.next_block;
      walker.next_block =
          at_offset<u32>(block_starts + 1, walker.next_block >> (walk::kBlockShift - 2));
    }
    return next & walk::kBitMask;
  }

  // Steps while the next bit is before `end_bit` of `word`, and returns the bits where blocks
  // start.
  __device__ __forceinline__ u32 walk_word(Walker& walker, u32 word, u32 next_word,
                                           u32 end_bit) const {
    u32 marks = 0;
    u32 bit = 0;
    do {
      if ((walker.state & walk::kInAc) == 0) {
        marks |= __funnelshift_l(0, 1, walker.state);
      }
      bit = step(walker, __funnelshift_l(next_word, word, walker.state));
    } while (end_bit == 32 ? (bit & 32) == 0 : bit < end_bit);
    return marks;
  }

 private:
  template <class T>
  static __device__ __forceinline__ T at_offset(const void* base, u32 bytes) {
    return *reinterpret_cast<const T*>(static_cast<const u8*>(base) + bytes);
  }
};

// A piece's bits, with the word after them, which its last symbol may reach into.
struct PieceData {
  u32 words[kPieceWords + 1];
  u32 cuts;

  static __device__ __forceinline__ PieceData load(const Job& job, const Scan& scan, u32 piece,
                                                   const u32* from) {
    const uint4 low = reinterpret_cast<const uint4*>(from)[0];
    const uint4 high = reinterpret_cast<const uint4*>(from)[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w, from[kPieceWords]},
            scan.segments > 1 ? job[scan.cuts][piece] : 0};
  }
};

struct Walked {
  u32 entry;
  u32 exit;
  u32 marks[kPieceWords];

  __device__ __forceinline__ void store(u32* to_marks, Piece& to_piece) const {
    reinterpret_cast<uint4*>(to_marks)[0] = {marks[0], marks[1], marks[2], marks[3]};
    reinterpret_cast<uint4*>(to_marks)[1] = {marks[4], marks[5], marks[6], marks[7]};
    u32 blocks = 0;
#pragma unroll
    for (const u32 word : marks) {
      blocks += __popc(word);
    }
    to_piece = {static_cast<u16>(WalkTables::pack(entry)), static_cast<u16>(WalkTables::pack(exit)),
                blocks};
  }
};

template <bool kHasCuts>
__device__ __forceinline__ Walked walk_piece(const WalkTables& tables, const PieceData& data,
                                             u32 state) {
  Walked walked{state, 0, {}};
  Walker walker = tables.walker_at(state);
#pragma unroll
  for (u32 i = 0; i < kPieceWords; ++i) {
    // A restart segment starts afresh, whatever became of the padding before it.
    for (u32 cuts = data.cuts >> 4 * i & 15; kHasCuts && cuts != 0; cuts &= cuts - 1) {
      const u32 cut_bit = 8 * (__ffs(static_cast<int>(cuts)) - 1);
      if ((walker.state & walk::kBitMask) < cut_bit) {
        walked.marks[i] |= tables.walk_word(walker, data.words[i], data.words[i + 1], cut_bit);
      }
      walker = tables.walker_at(tables.block_starts[0] | cut_bit);
    }
    // No step is longer than 31 bits, so every word has one.
    walked.marks[i] |= tables.walk_word(walker, data.words[i], data.words[i + 1], 32);
    walker.state -= 32;
  }
  walked.exit = walker.state;
  return walked;
}

__device__ __forceinline__ Walked walk_piece(const WalkTables& tables, const Scan& scan,
                                             const PieceData& data, u32 state) {
  return scan.segments > 1 ? walk_piece<true>(tables, data, state)
                           : walk_piece<false>(tables, data, state);
}

}  // namespace pixrush::jpeg
