// The look-up tables of one deflate block, in shared memory: building them, and reading tokens.
#pragma once

#include "gpu/block.cuh"
#include "png/decode/bit_reader.cuh"
#include "png/decode/job.hpp"

namespace pixrush::png {

// A thread for each symbol.
constexpr u32 kChainThreads = kCodeLengths;

// What a code means. Its bytes are the bits of code and extra together, those of the code, and two
// for the least value: a token, or a match's length.
class Entry {
 public:
  static constexpr u32 kEndsBlock = 1 << 13;
  static constexpr u32 kIsInvalid = 1 << 14;
  // The end of a fixed block and the header of another, which together change nothing.
  static constexpr u32 kIsSeam = 1 << 15;

  Entry() = default;
  __device__ __forceinline__ Entry(u32 code_bits, SymbolRange values, u32 flags = 0)
      : bits_((code_bits + values.extra_bits) | code_bits << 8 | flags | values.least << 16) {}

  [[nodiscard]] __device__ __forceinline__ bool is_literal() const {
    static_assert(kLiteral >= 0x8000);
    return static_cast<int>(bits_) < 0;
  }
  [[nodiscard]] __device__ __forceinline__ bool has(u32 flags) const { return (bits_ & flags) != 0; }
  [[nodiscard]] __device__ __forceinline__ u32 least() const { return bits_ >> 16; }
  // From the bits that begin with its code.
  [[nodiscard]] __device__ __forceinline__ u32 value(u32 bits) const {
    return least() + __funnelshift_r(bits & ~__funnelshift_l(0, ~0U, bits_), 0, bits_ >> 8);
  }
  [[nodiscard]] __device__ __forceinline__ u32 after(u32 bit) const {
    return gpu::dot_bytes(bits_, 1, bit);
  }

 private:
  u32 bits_;
};

// Short codes are found by their first kBits bits. Longer ones come last in a Huffman code, and so
// a tail that is indexed by all 15 bits can follow directly: the larger of the two indices is right.
template <u32 kBits, u32 kSymbols>
struct CodeTable {
  static constexpr u32 kShortBits = kBits;
  static constexpr u32 kDroppedBits = kLongestCode - kBits;

  Entry entries[(1 << kBits) + (kSymbols << (kDroppedBits - 1))];
  int tail_bias;

  [[nodiscard]] __device__ __forceinline__ Entry find(u32 bits, int bias) const {
    const u32 code = __brev(bits);
    return entries[max(static_cast<int>(code >> (32 - kBits)),
                       static_cast<int>(code >> (32 - kLongestCode)) + bias)];
  }
};

struct CodeTables {
  CodeTable<11, kLiteralSymbols> literals;
  CodeTable<9, kDistanceSymbols> distances;
};

// One alphabet's symbols in the order of their codes. Codes are widened to 15 bits.
struct CodeOrder {
  u32 ends[kLongestCode + 1];    // The first code that is longer than each length.
  u32 firsts[kLongestCode + 1];  // The place in `sorted` of each length's first code.
};

struct TableScratch {
  // Each warp's symbols of each length, and then those of the warps before it.
  u16 counts[kChainThreads / gpu::kWarpSize][kLongestCode + 1];
  CodeOrder orders[2];
  Entry sorted[kCodeLengths];
};

__device__ __forceinline__ u32 code_length_of(const BlockHeader& header, u32 symbol) {
  if (header.type == BlockType::dynamic) {
    return header.lengths[symbol];
  }
  if (header.type == BlockType::stored) {
    return symbol < kEndOfBlock ? 8 : 0;
  }
  if (symbol >= kEndOfBlock) {  // RFC 1951, 3.2.6.
    return symbol >= kDistancesAt ? 5 : (symbol < 280 ? 7 : 8);
  }
  return symbol < 144 ? 8 : 9;
}

__device__ __forceinline__ Entry entry_of(const BlockHeader& header, u32 symbol, u32 length) {
  if (symbol < kEndOfBlock) {
    // A stored byte passes for a code of eight bits, but has them in the other order.
    const u32 byte = header.type == BlockType::stored ? __brev(symbol) >> 24 : symbol;
    return {length, {kLiteral + byte, 0}};
  }
  if (symbol == kEndOfBlock) {
    return {length, {}, Entry::kEndsBlock};
  }
  if (symbol < kLiteralSymbols) {
    return {length, lengths_of(symbol)};
  }
  if (symbol - kDistancesAt < kDistanceSymbols) {
    const SymbolRange distances = distances_of(symbol - kDistancesAt);
    return {length, {distances.least - 1, distances.extra_bits}};
  }
  return {length, {}, Entry::kIsInvalid};
}

__device__ __forceinline__ void sort_symbols(const BlockHeader& header, TableScratch& scratch) {
  constexpr u32 kLengths = kLongestCode + 1;
  constexpr u32 kDistanceWarp = kDistancesAt / gpu::kWarpSize;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 warp = threadIdx.x / gpu::kWarpSize;
  const u32 length = code_length_of(header, threadIdx.x);
  u32 like_own = ~0U;   // The lanes with this thread's length,
  u32 like_lane = ~0U;  // and those whose length is its lane's number.
#pragma unroll
  for (u32 bit = 1; bit < kLengths; bit *= 2) {
    const u32 lanes = __ballot_sync(gpu::kAllLanes, (length & bit) != 0);
    like_own &= (length & bit) != 0 ? lanes : ~lanes;
    like_lane &= (lane & bit) != 0 ? lanes : ~lanes;
  }
  if (lane < kLengths) {
    scratch.counts[warp][lane] = lane == 0 ? 0 : __popc(like_lane);
  }
  __syncthreads();
  if (warp < 2) {  // One for each alphabet, with a lane for each length.
    u32 count = 0;
    for (u32 other = warp * kDistanceWarp; lane < kLengths && other < kDistanceWarp + warp; ++other) {
      const u32 more = scratch.counts[other][lane];
      scratch.counts[other][lane] = count;
      count += more;
    }
    const u32 space = count << (kLongestCode - lane % kLengths);
    const u32 before = gpu::warp_sum(count | space << 16).before;
    if (lane < kLengths) {
      scratch.orders[warp].ends[lane] = (before >> 16) + space;
      scratch.orders[warp].firsts[lane] = warp * kDistancesAt + before % (1 << 16);
    }
  }
  __syncthreads();
  if (length != 0) {
    const u32 place = scratch.orders[warp / kDistanceWarp].firsts[length] +
                      scratch.counts[warp][length] + __popc(like_own & ((1U << lane) - 1));
    scratch.sorted[place] = entry_of(header, threadIdx.x, length);
  }
  __syncthreads();
}

template <class Table>
__device__ __forceinline__ void fill_table(const CodeOrder& order, const Entry* sorted, Table& table) {
  constexpr u32 kCodes = 1 << kLongestCode;
  const u32 end = order.ends[kLongestCode];
  const u32 first_long = end == kCodes ? order.ends[Table::kShortBits] : kCodes;
  const u32 short_entries = first_long >> Table::kDroppedBits;
  for (u32 i = threadIdx.x; i < short_entries + kCodes - first_long; i += kChainThreads) {
    const u32 code = i < short_entries ? i << Table::kDroppedBits : i - short_entries + first_long;
    u32 length = 0;
#pragma unroll
    for (u32 step = 8; step > 0; step /= 2) {
      length += code >= order.ends[length + step - 1] ? step : 0;
    }
    table.entries[i] =
        code < end ? sorted[order.firsts[length] + ((code - order.ends[length - 1]) >> (kLongestCode - length))]
                   : Entry(1, {}, Entry::kIsInvalid);
  }
  if (threadIdx.x == 0) {
    table.tail_bias = static_cast<int>(short_entries - first_long);
  }
}

// Whether blocks like it may follow without a change of tables.
__device__ __forceinline__ bool has_seams(const BlockHeader& header) {
  return header.type == BlockType::fixed && !header.is_final;
}

// For the whole block, from a valid header. It begins and ends with a barrier.
__device__ __forceinline__ void build_tables(const BlockHeader& header, CodeTables& tables) {
  auto& scratch = gpu::shared<TableScratch>();
  sort_symbols(header, scratch);
  fill_table(scratch.orders[0], scratch.sorted, tables.literals);
  fill_table(scratch.orders[1], scratch.sorted, tables.distances);
  __syncthreads();
  if (has_seams(header)) {
    constexpr u32 kSeam = 0b0000000'0'10;  // The end, not final, and fixed.
    constexpr u32 kSeamBits = 10;
    constexpr u32 kEntries = 1 << (decltype(tables.literals)::kShortBits - kSeamBits);
    if (threadIdx.x < kEntries) {
      tables.literals.entries[kSeam * kEntries + threadIdx.x] = {kSeamBits, {}, Entry::kIsSeam};
    }
    __syncthreads();
  }
}

class TokenReader {
 public:
  __device__ __forceinline__ TokenReader(const CodeTables& tables, const u32* stream, u32 bit)
      : tables_(&tables),
        literal_bias_(tables.literals.tail_bias),
        distance_bias_(tables.distances.tail_bias),
        bits_(stream, bit) {}

  struct Symbol {
    Entry entry;
    u32 bits;

    [[nodiscard]] __device__ __forceinline__ u32 value() const { return entry.value(bits); }
  };

  [[nodiscard]] __device__ __forceinline__ u32 bit() const { return bits_.bit(); }
  __device__ __forceinline__ Symbol literal_or_length() { return take(tables_->literals, literal_bias_); }
  __device__ __forceinline__ Symbol distance() { return take(tables_->distances, distance_bias_); }

 private:
  template <class Table>
  __device__ __forceinline__ Symbol take(const Table& table, int bias) {
    const u32 bits = bits_.peek();
    const Entry entry = table.find(bits, bias);
    bits_.move_to(entry.after(bits_.bit()));
    return {entry, bits};
  }

  const CodeTables* tables_;
  int literal_bias_;
  int distance_bias_;
  BitReader bits_;
};

// A guess at where a token starts, at `bit` or soon after: a reader that starts anywhere soon falls
// into step with the true one.
__device__ __forceinline__ u32 run_up(const CodeTables& tables, const u32* stream, u32 bit, u32 distance_bits) {
  TokenReader reader(tables, stream, bit - distance_bits);
  while (reader.bit() < bit) {
    const Entry entry = reader.literal_or_length().entry;
    if (!entry.is_literal() && !entry.has(Entry::kIsSeam)) {
      reader.distance();
    }
  }
  return reader.bit();
}

}  // namespace pixrush::png
