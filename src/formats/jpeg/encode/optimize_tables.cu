// From counts of symbols to Huffman tables (T.81 K.2), with ties broken as in libjpeg-turbo.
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

// A block takes an image, and a warp one of its tables, in the file's order.
__global__ void __launch_bounds__(kTables* gpu::kWarpSize) build_trees(Job job) {
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 table = threadIdx.x / gpu::kWarpSize;
  if (table >= frame.fitted_tables) {
    return;
  }
  const u32 pair = table / 2;
  const bool is_ac = table % 2 == 1;
  const u32 symbols = is_ac ? kFirstDcSymbol : kCategories;
  // The codes take the counts' place.
  u32* entries = job.workspace[frame.codes]->of[pair] + (is_ac ? 0 : kFirstDcSymbol);
  Tree& tree = gpu::shared<Trees>().of[table];
  grow(entries, symbols, tree);
  __syncwarp();
  if (lane == 0) {
    write_segment(symbols, (is_ac ? 0x10 : 0) + pair, tree);
    const u8* definition = tree.segment.text + TableSegment::kCountsAt;
    if (job.is_lossless()) {
      derive_bare_codes(definition, entries);
    } else {
      derive_codes(definition, entries);
    }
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

}  // namespace optimize_tables_kernel

void optimize_tables(const Job& job, Stream stream) {
  using namespace optimize_tables_kernel;
  gpu::launch(build_trees, {job.frame_count, kTables * gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
