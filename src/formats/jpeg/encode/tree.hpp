// Builds a Huffman table from the depths of a tree's leaves (T.81 K.2), on host and device.
#pragma once

#include "core/huffman.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::encoder {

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
