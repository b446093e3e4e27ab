// Builds Huffman tables from symbol counts (T.81 K.2), with ties broken as in libjpeg-turbo.
#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::encoder {
namespace optimize_tables_kernel {

constexpr u32 kTables = 4;
constexpr u32 kSymbolsPerLane = kReserved / gpu::kWarpSize + 1;
static_assert(kSymbolsPerLane * gpu::kWarpSize == sizeof(Tree::depths));

struct Trees {
  Tree of[kTables];
};

// Subtrees sort by their count. At equal counts the subtree of the later symbol comes first.
constexpr u64 kNoSubtree = ~u64{0};
__device__ __forceinline__ u64 key_of(u32 count, u32 symbol) { return u64{count} << 32 | ~symbol; }
__device__ __forceinline__ u32 count_in(u64 key) { return key >> 32; }
__device__ __forceinline__ u32 symbol_in(u64 key) { return ~static_cast<u32>(key); }

struct TwoSmallest {
  u64 first = kNoSubtree;
  u64 second = kNoSubtree;

  [[nodiscard]] __device__ __forceinline__ TwoSmallest with(TwoSmallest other) const {
    return {min(first, other.first), min(max(first, other.first), min(second, other.second))};
  }
};

__device__ __forceinline__ TwoSmallest smallest_in_warp(const u64 (&keys)[kSymbolsPerLane]) {
  TwoSmallest smallest;
#pragma unroll
  for (const u64 key : keys) {
    smallest = smallest.with({key, kNoSubtree});
  }
#pragma unroll
  for (u32 distance = 1; distance < gpu::kWarpSize; distance *= 2) {
    smallest = smallest.with(gpu::shuffle(smallest, threadIdx.x ^ distance));
  }
  return smallest;
}

// The warp merges the two least frequent subtrees until one is left. A subtree is identified by one
// of its symbols.
__device__ void build_tree(const u32* counts, u32 symbols, Tree& tree) {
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
    const TwoSmallest smallest = smallest_in_warp(keys);
    if (smallest.second == kNoSubtree) {
      break;
    }
    const u32 kept = symbol_in(smallest.first);
    const u32 joined = symbol_in(smallest.second);
    const u64 sum = key_of(count_in(smallest.first) + count_in(smallest.second), kept);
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

// One thread block for each image, and one warp for each of its tables, in the file's order.
__global__ void __launch_bounds__(kTables* gpu::kWarpSize) build_trees(Job job) {
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 table = threadIdx.x / gpu::kWarpSize;
  if (table >= frame.optimized_tables) {
    return;
  }
  const u32 pair = table / 2;
  const bool is_ac = table % 2 == 1;
  const u32 symbols = is_ac ? kFirstDcSymbol : kCategories;
  // The codes overwrite the counts.
  u32* entries = job.workspace[frame.codes]->of[pair] + (is_ac ? 0 : kFirstDcSymbol);
  Tree& tree = gpu::shared<Trees>().of[table];
  build_tree(entries, symbols, tree);
  __syncwarp();
  if (lane == 0) {
    write_segment(symbols, (is_ac ? 0x10 : 0) + pair, tree);
    const u8* definition = tree.segment.data + TableSegment::kCountsOffset;
    if (job.is_lossless()) {
      derive_lossless_codes(definition, entries);
    } else {
      derive_codes(definition, entries);
    }
  }
  __syncwarp();
  TableSegment& segment = job.workspace[frame.table_segments][table];
  for (u32 i = lane; i < tree.segment.bytes; i += gpu::kWarpSize) {
    segment.data[i] = tree.segment.data[i];
  }
  if (lane == 0) {
    segment.bytes = tree.segment.bytes;
  }
}

}  // namespace optimize_tables_kernel

void optimize_tables(const Job& job, Stream stream) {
  using namespace optimize_tables_kernel;
  gpu::launch(build_trees, {job.frame_count, kTables * gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
