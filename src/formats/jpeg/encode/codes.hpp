// Huffman codes in the form in which the encoder looks them up, and their construction from the
// depths of a tree's leaves (T.81 K.2), for host and device.
#pragma once

#include "core/huffman.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::encoder {

// An AC symbol is its own index: sixteen times a run of zeros, plus a size. DC sizes follow.
constexpr u32 kEndOfBlock = 0x00;
constexpr u32 kZrl = 0xF0;
constexpr u32 kFirstDcSymbol = 256;
constexpr u32 kCategories = 17;  // The sizes of a difference. Only lossless files use all of them.
constexpr u32 kSymbols = round_up(kFirstDcSymbol + kCategories, 4);

// A code or a count for each symbol, for luma and for chroma.
struct alignas(16) SymbolTables {
  u32 of[2][kSymbols];
};

// An entry has the length in its low bits. Above them are the bits to write, which end in zeros for
// the value that follows the symbol.
constexpr u32 kLengthBits = 5;

// `table` is sixteen counts and then the symbols (T.81 C).
template <class Visit>
PIXRUSH_HOST_DEVICE void for_each_code(const u8* table, const Visit& visit) {
  const u8* symbol = table + kMaxCodeBits;
  u32 code = 0;
  for (u32 length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    for (u32 left = table[length - 1]; left > 0; --left, ++symbol, ++code) {
      visit(*symbol, code, length);
    }
  }
}

// `codes` points to the first entry of the table's class, DC or AC.
PIXRUSH_HOST_DEVICE void derive_codes(const u8* table, u32* codes) {
  for_each_code(table, [codes](u32 symbol, u32 code, u32 length) {
    const u32 size = symbol % 16;
    codes[symbol] = code << size << kLengthBits | (length + size);
  });
}

// In a lossless file a code and its value take up to 31 bits, so no length fits. A leading sentinel
// bit gives the length instead.
PIXRUSH_HOST_DEVICE void derive_lossless_codes(const u8* table, u32* codes) {
  for_each_code(table, [codes](u32 symbol, u32 code, u32 length) {
    codes[symbol] = (1U << length | code) << symbol % 16;
  });
}

// A segment that defines one Huffman table: marker, length, class and number, counts and symbols.
struct TableSegment {
  static constexpr u32 kCountsOffset = 5;

  u32 bytes;
  u8 data[kCountsOffset + kMaxCodeBits + 256];
};

// A symbol that never occurs takes the code of all ones, which no real symbol may have.
constexpr u32 kReserved = 256;
// Counts that sum to less than 2^32 make a tree less deep than this.
constexpr u32 kDepths = 48;

struct Tree {
  // The depth is 0 for a symbol that does not occur. The size lets whole warps write.
  u8 depths[kReserved + 32];
  u16 leaves[kDepths];  // The number of leaves at each depth.
  u16 offsets[kDepths];
  TableSegment segment;
};

// Limits the depth, and then removes the reserved leaf.
PIXRUSH_HOST_DEVICE void limit_code_lengths(u16* leaves) {
  limit_depth(leaves, kDepths, kMaxCodeBits);
  u32 deepest = kMaxCodeBits;
  while (leaves[deepest] == 0) {
    --deepest;
  }
  --leaves[deepest];
}

// Writes the DHT segment. The symbols are ordered by their depths before the limit is applied.
PIXRUSH_HOST_DEVICE void write_segment(u32 symbols, u8 class_and_number, Tree& tree) {
  constexpr u32 kCountsOffset = TableSegment::kCountsOffset;
  for (u16& leaves : tree.leaves) {
    leaves = 0;
  }
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    ++tree.leaves[tree.depths[symbol]];
  }
  u32 end = kCountsOffset + kMaxCodeBits;
  for (u32 depth = 1; depth < kDepths; ++depth) {
    tree.offsets[depth] = end;
    end += tree.leaves[depth];
  }
  u8* data = tree.segment.data;
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    if (const u32 depth = tree.depths[symbol]; depth > 0) {
      data[tree.offsets[depth]++] = symbol;
    }
  }
  ++tree.leaves[tree.depths[kReserved]];
  limit_code_lengths(tree.leaves);
  for (u32 length = 1; length <= kMaxCodeBits; ++length) {
    data[kCountsOffset + length - 1] = tree.leaves[length];
  }
  data[0] = 0xFF;
  data[1] = marker::kDht;
  data[2] = (end - 2) >> 8;
  data[3] = end - 2;
  data[4] = class_and_number;
  tree.segment.bytes = end;
}

}  // namespace pixrush::jpeg::encoder
