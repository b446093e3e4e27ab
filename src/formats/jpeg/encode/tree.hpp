// From the depths of a Huffman tree to its table (T.81 K.2). For host and device.
#pragma once

#include "core/huffman.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::encoder {

// A segment that defines one Huffman table: marker, length, class and number, counts and symbols.
struct TableSegment {
  static constexpr u32 kCountsAt = 5;

  u32 bytes;
  u8 text[kCountsAt + kMaxCodeBits + 256];
};

// A symbol that never occurs takes the code of all ones, which no other may have.
constexpr u32 kReserved = 256;
// Counts that sum to less than 2^32 make a tree less deep than this.
constexpr u32 kDepths = 48;

struct Tree {
  u8 depths[kReserved + 32];  // 0 for a symbol that does not occur. Whole warps write them.
  u16 leaves[kDepths];        // At each depth.
  u16 places[kDepths];
  TableSegment segment;
};

// Limits the depth, and then takes the reserved leaf out.
PIXRUSH_HOST_DEVICE void prune(u16* leaves) {
  limit_depth(leaves, kDepths, kMaxCodeBits);
  u32 deepest = kMaxCodeBits;
  while (leaves[deepest] == 0) {
    --deepest;
  }
  --leaves[deepest];
}

// The symbols keep the order of their depths before the limit.
PIXRUSH_HOST_DEVICE void write_segment(u32 symbols, u8 class_and_number, Tree& tree) {
  constexpr u32 kCountsAt = TableSegment::kCountsAt;
  for (u16& leaves : tree.leaves) {
    leaves = 0;
  }
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    ++tree.leaves[tree.depths[symbol]];
  }
  u32 end = kCountsAt + kMaxCodeBits;
  for (u32 depth = 1; depth < kDepths; ++depth) {
    tree.places[depth] = end;
    end += tree.leaves[depth];
  }
  u8* text = tree.segment.text;
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    if (const u32 depth = tree.depths[symbol]; depth > 0) {
      text[tree.places[depth]++] = symbol;
    }
  }
  ++tree.leaves[tree.depths[kReserved]];
  prune(tree.leaves);
  for (u32 length = 1; length <= kMaxCodeBits; ++length) {
    text[kCountsAt + length - 1] = tree.leaves[length];
  }
  text[0] = 0xFF;
  text[1] = marker::kDht;
  text[2] = (end - 2) >> 8;
  text[3] = end - 2;
  text[4] = class_and_number;
  tree.segment.bytes = end;
}

}  // namespace pixrush::jpeg::encoder
