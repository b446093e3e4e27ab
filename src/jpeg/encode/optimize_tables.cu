// From counts of symbols to Huffman tables (T.81 K.2), with ties broken as in libjpeg-turbo.
#include "gpu/block.cuh"
#include "jpeg/encode/job.hpp"

namespace pixrush::jpeg::encoder {
namespace {

constexpr u32 kTables = 4;
// A symbol that never occurs takes the code of all ones, which no other may have.
constexpr u32 kReserved = 256;
constexpr u32 kSymbolsPerLane = kReserved / gpu::kWarpSize + 1;
// Counts that sum to less than 2^32 make a tree less deep than this.
constexpr u32 kDepths = 48;

struct Tree {
  u8 depths[kSymbolsPerLane * gpu::kWarpSize];  // 0 for a symbol that does not occur.
  u16 leaves[kDepths];                          // At each depth.
  u16 places[kDepths];
  TableSegment segment;
};

struct Trees {
  Tree of[kTables];
};

// Subtrees sort by their count, and at equal counts the one of the later symbol comes first.
constexpr u64 kNoSubtree = ~u64{0};
__device__ __forceinline__ u64 key_of(u32 count, u32 symbol) { return u64{count} << 32 | ~symbol; }
__device__ __forceinline__ u32 count_in(u64 key) { return key >> 32; }
__device__ __forceinline__ u32 symbol_in(u64 key) { return ~static_cast<u32>(key); }

struct Rarest {
  u64 first = kNoSubtree;
  u64 second = kNoSubtree;

  [[nodiscard]] __device__ __forceinline__ Rarest with(Rarest other) const {
    return {min(first, other.first), min(max(first, other.first), min(second, other.second))};
  }
};

__device__ __forceinline__ Rarest rarest_in_warp(const u64 (&keys)[kSymbolsPerLane]) {
  Rarest rarest;
#pragma unroll
  for (const u64 key : keys) {
    rarest = rarest.with({key, kNoSubtree});
  }
#pragma unroll
  for (u32 distance = 1; distance < gpu::kWarpSize; distance *= 2) {
    rarest = rarest.with(gpu::shuffle(rarest, threadIdx.x ^ distance));
  }
  return rarest;
}

// The warp joins the two rarest subtrees until one is left. Each is known by one of its symbols.
__device__ void grow(const u32* counts, u32 symbols, Tree& tree) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u64 keys[kSymbolsPerLane];
  u32 subtrees[kSymbolsPerLane];
  u32 depths[kSymbolsPerLane] = {};
#pragma unroll
  for (u32 i = 0; i < kSymbolsPerLane; ++i) {
    const u32 symbol = subtrees[i] = i * gpu::kWarpSize + lane;
    const u32 count = symbol < symbols ? counts[symbol] : static_cast<u32>(symbol == kReserved);
    keys[i] = count > 0 ? key_of(count, symbol) : kNoSubtree;
  }
  while (true) {
    const Rarest rarest = rarest_in_warp(keys);
    if (rarest.second == kNoSubtree) {
      break;
    }
    const u32 kept = symbol_in(rarest.first);
    const u32 joined = symbol_in(rarest.second);
    const u64 sum = key_of(count_in(rarest.first) + count_in(rarest.second), kept);
#pragma unroll
    for (u32 i = 0; i < kSymbolsPerLane; ++i) {
      const u32 symbol = i * gpu::kWarpSize + lane;
      keys[i] = symbol == kept ? sum : keys[i];
      keys[i] = symbol == joined ? kNoSubtree : keys[i];
      subtrees[i] = subtrees[i] == joined ? kept : subtrees[i];
      depths[i] += subtrees[i] == kept ? 1 : 0;
    }
  }
#pragma unroll
  for (u32 i = 0; i < kSymbolsPerLane; ++i) {
    tree.depths[i * gpu::kWarpSize + lane] = depths[i];
  }
}

// Moves the deepest leaves up in pairs (T.81 figure K.3), and then takes the reserved one out.
__device__ void limit_depth(u16* leaves) {
  for (u32 depth = kDepths - 1; depth > kMaxCodeBits; --depth) {
    while (leaves[depth] > 0) {
      u32 shallower = depth - 2;
      while (leaves[shallower] == 0) {
        --shallower;
      }
      leaves[depth] -= 2;
      leaves[depth - 1] += 1;
      leaves[shallower + 1] += 2;
      leaves[shallower] -= 1;
    }
  }
  u32 deepest = kMaxCodeBits;
  while (leaves[deepest] == 0) {
    --deepest;
  }
  --leaves[deepest];
}

// By one thread. The symbols keep the order of their depths before the limit.
__device__ void write_segment(u32 symbols, u8 class_and_number, Tree& tree) {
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
  limit_depth(tree.leaves);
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

// A block takes an image, and a warp one of its tables, in the file's order.
__global__ void __launch_bounds__(kTables* gpu::kWarpSize) build_trees(Job job) {
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 table = threadIdx.x / gpu::kWarpSize;
  const u32 pair = table / 2;
  const bool is_ac = table % 2 == 1;
  const u32 first = is_ac ? 0 : kFirstDcSymbol;
  const u32 symbols = is_ac ? kFirstDcSymbol : kSymbols - kFirstDcSymbol;
  // The codes take the counts' place.
  u32* entries = job.workspace[frame.codes]->of[pair] + first;
  if (pair >= frame.table_pairs()) {
    return;
  }
  Tree& tree = gpu::shared<Trees>().of[table];
  grow(entries, symbols, tree);
  __syncwarp();
  if (lane == 0) {
    write_segment(symbols, (is_ac ? 0x10 : 0) + pair, tree);
    derive_codes(tree.segment.text + TableSegment::kCountsAt, entries);
  }
  __syncwarp();
  TableSegment& segment = job.workspace[frame.table_segments][table];
  for (u32 i = lane; i < tree.segment.bytes; i += gpu::kWarpSize) {
    segment.text[i] = tree.segment.text[i];
  }
  if (lane == 0) {
    segment.bytes = tree.segment.bytes;
  }
}

}  // namespace

void optimize_tables(const Job& job, Stream stream) {
  gpu::launch(build_trees, {job.frame_count, kTables * gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
