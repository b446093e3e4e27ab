// Builds the Huffman look-up tables of one deflate block in shared memory, and decodes with them.
#pragma once

#include "deflate/bit_reader.cuh"
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::flate {

// A thread block has one thread for each symbol.
constexpr u32 kChainThreads = kSymbolSlots;

// The meaning of a Huffman code. Byte 0 is the length of the code plus its extra bits, and byte 1
// is the length of the code alone. The upper two bytes are the base value: a literal, a match's
// length, or a match's distance minus one.
class Entry {
 public:
  static constexpr u32 kEndsBlock = 1 << 13;
  static constexpr u32 kIsInvalid = 1 << 14;
  // A fixed block's end and a non-final fixed block's header, which together change nothing.
  static constexpr u32 kIsFixedBoundary = 1 << 15;
  static constexpr u32 kIsLength = 1U << 31;
  static constexpr u32 kIsNoToken = kEndsBlock | kIsInvalid | kIsFixedBoundary;
  static constexpr u32 kIsInvalidDistance = kIsInvalid | kEndsBlock;

  Entry() = default;
  __device__ __forceinline__ explicit Entry(u32 bits) : bits_(bits) {}
  __device__ __forceinline__ Entry(u32 code_bits, SymbolRange values, u32 flags = 0)
      : bits_((code_bits + values.extra_bits) | code_bits << 8 | flags | values.base << 16) {}

  [[nodiscard]] __device__ __forceinline__ bool is_length() const {
    return static_cast<int>(bits_) < 0;
  }
  [[nodiscard]] __device__ __forceinline__ u32 flags(u32 wanted) const { return bits_ & wanted; }
  [[nodiscard]] __device__ __forceinline__ u32 byte() const { return bits_ >> 16; }
  // This function and the next take the stream's bits from the start of the entry's code.
  [[nodiscard]] __device__ __forceinline__ u32 distance_less_one(u32 bits) const {
    return (bits_ >> 16) + extra(bits);
  }
  [[nodiscard]] __device__ __forceinline__ u32 length(u32 bits) const {
    return distance_less_one(bits) - (kIsLength >> 16);
  }
  [[nodiscard]] __device__ __forceinline__ u32 after(u32 bit) const {
    return gpu::dot_bytes(bits_, 1, bit);
  }

 private:
  // A dot product extracts a byte on execution units that shifts and masks leave idle.
  [[nodiscard]] __device__ __forceinline__ u32 extra(u32 bits) const {
    return __funnelshift_r(gpu::low_bits(bits, bits_), 0, gpu::dot_bytes(bits_, 1 << 8, 0U));
  }

  u32 bits_;
};

// Short codes are found by their first bits. Longer codes come last in a canonical Huffman code, so
// a tail that is indexed by all 15 bits can follow directly, and the larger index is the right one.
constexpr u32 kShortCodeBits = 10;
constexpr u32 kDroppedBits = kMaxCodeBits - kShortCodeBits;

template <u32 kSymbols>
struct CodeTable {
  Entry entries[(1 << kShortCodeBits) + (kSymbols << (kDroppedBits - 1))];
  int tail_bias;
};

struct CodeTables {
  CodeTable<kLiteralSymbols> literals;
  CodeTable<kDistanceSymbols> distances;
};

// A reference to a CodeTable that a reader keeps in registers.
struct Alphabet {
  u32 address;
  int tail_bias;

  template <class Table>
  static __device__ __forceinline__ Alphabet of(const Table& table) {
    return {gpu::shared_address(table.entries), table.tail_bias};
  }

  [[nodiscard]] __device__ __forceinline__ Entry find(u32 bits) const {
    const u32 code = __brev(bits);
    const int index = max(static_cast<int>(code >> (32 - kShortCodeBits)),
                          static_cast<int>(code >> (32 - kMaxCodeBits)) + tail_bias);
    return Entry(gpu::load_shared_32(address + index * sizeof(Entry)));
  }
};

// The canonical order of one alphabet's codes. Codes are left-aligned to 15 bits.
struct CodeOrder {
  u32 ends[kMaxCodeBits + 1];    // The first code that is longer than each length.
  u32 firsts[kMaxCodeBits + 1];  // The index in `sorted` of each length's first code.
};

struct TableScratch {
  // First each warp's count of symbols of each length, and then the total of the warps before it.
  u16 counts[kChainThreads / gpu::kWarpSize][kMaxCodeBits + 1];
  CodeOrder orders[2];
  Entry sorted[kSymbolSlots];
};

__device__ __forceinline__ u32 code_length_of(const BlockHeader& header, u32 symbol) {
  if (header.type == BlockType::dynamic) {
    const u32 index =
        symbol < kFirstDistanceSlot ? symbol : symbol - kFirstDistanceSlot + header.literal_count;
    return symbol < header.literal_count || symbol >= kFirstDistanceSlot ? header.lengths[index]
                                                                         : 0;
  }
  if (header.type == BlockType::stored) {
    return symbol < kEndOfBlock ? 8 : 0;
  }
  return fixed_code_length(symbol);
}

__device__ __forceinline__ Entry entry_of(const BlockHeader& header, u32 symbol, u32 length) {
  if (symbol < kEndOfBlock) {
    // A stored byte is read as a code of eight bits, whose bits come in the opposite order.
    const u32 byte = header.type == BlockType::stored ? __brev(symbol) >> 24 : symbol;
    return {length, {byte, 0}};
  }
  if (symbol == kEndOfBlock) {
    return {length, {}, Entry::kEndsBlock};
  }
  if (symbol < kLiteralSymbols) {
    return {length, lengths_of(symbol), Entry::kIsLength};
  }
  if (symbol - kFirstDistanceSlot < kDistanceSymbols) {
    const SymbolRange distances = distances_of(symbol - kFirstDistanceSlot);
    return {length, {distances.base - 1, distances.extra_bits}};
  }
  return {length, {}, symbol < kFirstDistanceSlot ? Entry::kIsInvalid : Entry::kIsInvalidDistance};
}

__device__ __forceinline__ void sort_symbols(const BlockHeader& header, TableScratch& scratch) {
  constexpr u32 kLengths = kMaxCodeBits + 1;
  constexpr u32 kDistanceWarp = kFirstDistanceSlot / gpu::kWarpSize;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 warp = threadIdx.x / gpu::kWarpSize;
  const u32 length = code_length_of(header, threadIdx.x);
  u32 same_length_lanes = ~0U;  // The lanes whose code length equals this thread's.
  u32 lane_length_lanes = ~0U;  // The lanes whose code length equals this lane's index.
#pragma unroll
  for (u32 bit = 1; bit < kLengths; bit *= 2) {
    const u32 lanes = __ballot_sync(gpu::kAllLanes, (length & bit) != 0);
    same_length_lanes &= (length & bit) != 0 ? lanes : ~lanes;
    lane_length_lanes &= (lane & bit) != 0 ? lanes : ~lanes;
  }
  if (lane < kLengths) {
    scratch.counts[warp][lane] = lane == 0 ? 0 : __popc(lane_length_lanes);
  }
  __syncthreads();
  if (warp < 2) {  // A warp takes an alphabet, and a lane a code length.
    u32 count = 0;
    for (u32 other = warp * kDistanceWarp; lane < kLengths && other < kDistanceWarp + warp;
         ++other) {
      const u32 more = scratch.counts[other][lane];
      scratch.counts[other][lane] = count;
      count += more;
    }
    const u32 space = count << (kMaxCodeBits - lane % kLengths);
    const u32 before = gpu::warp_prefix_sum(count | space << 16).before;
    if (lane < kLengths) {
      scratch.orders[warp].ends[lane] = (before >> 16) + space;
      scratch.orders[warp].firsts[lane] = warp * kFirstDistanceSlot + before % (1 << 16);
    }
  }
  __syncthreads();
  if (length != 0) {
    const u32 index = scratch.orders[warp / kDistanceWarp].firsts[length] +
                      scratch.counts[warp][length] + __popc(same_length_lanes & ((1U << lane) - 1));
    scratch.sorted[index] = entry_of(header, threadIdx.x, length);
  }
  __syncthreads();
}

template <class Table>
__device__ __forceinline__ void fill_table(const CodeOrder& order, const Entry* sorted, u32 invalid,
                                           Table& table) {
  constexpr u32 kCodes = 1 << kMaxCodeBits;
  const u32 end = order.ends[kMaxCodeBits];
  const u32 first_long = end == kCodes ? order.ends[kShortCodeBits] : kCodes;
  const u32 short_entries = first_long >> kDroppedBits;
  for (u32 i = threadIdx.x; i < short_entries + kCodes - first_long; i += kChainThreads) {
    const u32 code = i < short_entries ? i << kDroppedBits : i - short_entries + first_long;
    u32 length = 0;
#pragma unroll
    for (u32 step = 8; step > 0; step /= 2) {
      length += code >= order.ends[length + step - 1] ? step : 0;
    }
    table.entries[i] = code < end
                           ? sorted[order.firsts[length] +
                                    ((code - order.ends[length - 1]) >> (kMaxCodeBits - length))]
                           : Entry(1, {}, invalid);
  }
  if (threadIdx.x == 0) {
    table.tail_bias = static_cast<int>(short_entries - first_long);
  }
}

// Returns whether the block is fixed and not final, so that the next may use the same tables.
__device__ __forceinline__ bool is_nonfinal_fixed(const BlockHeader& header) {
  return header.type == BlockType::fixed && !header.is_final;
}

// Builds the tables from a valid header. The whole thread block calls this function, which has
// barriers before and after it writes the tables. `Owner` is that of gpu::shared().
template <class Owner = void>
__device__ __forceinline__ void build_tables(const BlockHeader& header, CodeTables& tables) {
  auto& scratch = gpu::shared<TableScratch, Owner>();
  sort_symbols(header, scratch);
  fill_table(scratch.orders[0], scratch.sorted, Entry::kIsInvalid, tables.literals);
  fill_table(scratch.orders[1], scratch.sorted, Entry::kIsInvalidDistance, tables.distances);
  __syncthreads();
  if (is_nonfinal_fixed(header)) {
    constexpr u32 kFixedBoundary = 0b0000000'0'10;  // The end-of-block code, BFINAL and BTYPE.
    static_assert(kShortCodeBits == 10);
    if (threadIdx.x == 0) {
      tables.literals.entries[kFixedBoundary] = {kShortCodeBits, {}, Entry::kIsFixedBoundary};
    }
    __syncthreads();
  }
}

class SymbolReader {
 public:
  __device__ __forceinline__ SymbolReader(const CodeTables& tables, const u32* stream, u32 bit)
      : literals_(Alphabet::of(tables.literals)),
        distances_(Alphabet::of(tables.distances)),
        bits_(stream, bit) {}

  struct Symbol {
    Entry entry;
    u32 bits;
  };

  [[nodiscard]] __device__ __forceinline__ u32 bit() const { return bits_.bit(); }

  __device__ __forceinline__ Symbol next(bool is_distance) {
    const u32 bits = bits_.peek();
    const Entry entry = Alphabet{is_distance ? distances_.address : literals_.address,
                                 is_distance ? distances_.tail_bias : literals_.tail_bias}
                            .find(bits);
    bits_.move_to(entry.after(bits_.offset()));
    return {entry, bits};
  }

  // Reads symbols of either alphabet, so that lanes need not wait for each other's matches, and
  // calls visit(symbol) for each. Stops at the first token boundary at or after `end_bit`, which
  // must be near, or after an entry that has one of the flags in `stops`. Returns the last entry.
  template <class Visit>
  __device__ __forceinline__ Entry read_until(u32 end_bit, u32 stops, const Visit& visit) {
    const int end = bits_.offset_of(end_bit);
    Entry entry(0);
    do {
      const Symbol symbol = next(entry.is_length());
      entry = symbol.entry;
      visit(symbol);
      // One comparison does: a length's flag makes the value negative, and a stop's makes it large.
    } while (static_cast<int>(bits_.offset() | entry.flags(Entry::kIsLength | stops)) < end);
    return entry;
  }

 private:
  Alphabet literals_;
  Alphabet distances_;
  BitReader bits_;
};

// Guesses where a token starts, at `bit` or soon after, by decoding from `distance_bits` earlier. A
// Huffman decoder that starts anywhere soon synchronises with the true sequence of tokens.
__device__ __forceinline__ u32 guess_token_start(const CodeTables& tables, const u32* stream,
                                                 u32 bit, u32 distance_bits) {
  SymbolReader reader(tables, stream, bit - distance_bits);
  reader.read_until(bit, 0, [](SymbolReader::Symbol /*symbol*/) {});
  return reader.bit();
}

}  // namespace pixrush::flate
