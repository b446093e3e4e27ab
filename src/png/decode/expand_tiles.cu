// Turns each tile's tokens into cells. Matches within the tile are resolved, so that every cell is
// a literal or points before the tile.
#include "gpu/block.cuh"
#include "gpu/intrinsics.cuh"
#include "png/decode/job.hpp"

namespace pixrush::png {
namespace {

constexpr u32 kThreads = kTilesPerBlock * gpu::kWarpSize;
constexpr u32 kVectorCells = sizeof(uint4) / sizeof(Cell);
// A lane holds the marks of one group, and the warp does a group at a time, in steps of 32 cells.
constexpr u32 kGroupSteps = 4;
constexpr u32 kGroupCells = kGroupSteps * gpu::kWarpSize;
static_assert(kGroupCells * gpu::kWarpSize == kTileBytes);

// Tokens wait at the end, and cells grow from the start. They never meet, since a token makes at
// least one cell.
struct alignas(16) Bench {
  u16 slots[kTileBytes + 3 * kVectorCells];
};

struct Benches {
  Bench of[kTilesPerBlock];
};

// Returns the slot of the token that is carried in from the tile before.
__device__ __forceinline__ u32 load_tokens(const Tile& tile, TileHead head, u32 count, Bench& bench) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 first = head.first_token % kTileBytes;
  const u32 first_slot = round_up(kTileBytes + 1 - count, kVectorCells) + first % kVectorCells;
  const u32 lead = min(count, (0 - first) % kVectorCells);
  const u32 vectors = (count - lead) / kVectorCells;
#pragma unroll 4
  for (u32 i = lead + lane * kVectorCells; i < lead + vectors * kVectorCells; i += gpu::kWarpSize * kVectorCells) {
    *reinterpret_cast<uint4*>(&bench.slots[first_slot + i]) =
        *reinterpret_cast<const uint4*>(&tile.cells[(first + i) % kTileBytes]);
  }
  if (const u32 i = lane < lead ? lane : lane + vectors * kVectorCells; i < count) {
    bench.slots[first_slot + i] = tile.cells[(first + i) % kTileBytes];
  }
  if (lane == 0) {
    bench.slots[first_slot - 1] = head.carried;
  }
  __syncwarp();
  return first_slot - 1;
}

class Expander {
 public:
  __device__ __forceinline__ Expander(Bench& bench, u32 tile)
      : slots_(bench.slots), ring_start_(tile % (kRingBytes / kTileBytes) * kTileBytes) {}

  // Of any tokens.
  __device__ __forceinline__ void expand_group(u32 first, const u32 (&tokens)[kGroupSteps]) const {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
    for (u32 step = 0; step < kGroupSteps; ++step) {
      const u32 at = first + step * gpu::kWarpSize + lane;
      const u32 token = tokens[step];
      const bool is_near = token < lane;  // Its source is another lane's, in this step.
      u32 cell = cell_from(static_cast<int>(at - 1 - token), !is_near);
      cell = token >= kLiteral ? token : cell;
      if (__ballot_sync(gpu::kAllLanes, is_near) != 0) {
        u32 root = is_near ? lane - 1 - token : lane;
#pragma unroll
        for (u32 reach = 1; reach < gpu::kWarpSize; reach *= 2) {
          root = gpu::shuffle(root, root);
        }
        cell = gpu::shuffle(cell, root);
      }
      slots_[at] = cell;
      __syncwarp();
    }
  }

  // Of matches with one distance, which repeat what lies before the group.
  __device__ __forceinline__ void expand_run(u32 first, u32 distance) const {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 reciprocal = distance < kGroupCells ? 65535 / distance + 1 : 0;
#pragma unroll
    for (u32 step = 0; step < kGroupSteps; ++step) {
      const u32 i = step * gpu::kWarpSize + lane;
      const u32 phase = i - (i * reciprocal >> 16) * distance;
      slots_[first + i] = cell_from(static_cast<int>(first + phase - distance), true);
    }
    __syncwarp();
  }

 private:
  // `source` counts from the tile's start.
  [[nodiscard]] __device__ __forceinline__ u32 cell_from(int source, bool is_ready) const {
    const u32 place = ring_start_ + source;
    return source >= 0 && is_ready ? slots_[source] : min(place, place + kRingBytes);
  }

  u16* slots_;
  u32 ring_start_;
};

// One warp for each tile.
__global__ void __launch_bounds__(kThreads) expand_each_tile(Job job) {
  const gpu::Task task = job[job.tiles.tasks][blockIdx.x];
  const Picture& picture = job[job.pictures][task.item];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 index = task.index * kTilesPerBlock + threadIdx.x / gpu::kWarpSize;
  if (index >= picture.tile_count() || !job[job.reports][task.item].is_whole) {
    return;
  }
  Tile& tile = job[picture.tiles][index];
  Bench& bench = gpu::shared<Benches>().of[threadIdx.x / gpu::kWarpSize];
  const uint4 own = reinterpret_cast<const uint4*>(job[picture.marks])[index * gpu::kWarpSize + lane];
  const u32 own_marks[kGroupSteps] = {own.x, own.y, own.z, own.w};
  // In each byte, the tokens that start in the group up to the end of that step.
  const u32 own_counts = (__popc(own.x) | __popc(own.y) << 8 | __popc(own.z) << 16 | __popc(own.w) << 24) * 0x01010101U;
  const u32 count = gpu::warp_sum(own_counts >> 24).total;
  u32 slot = load_tokens(tile, job[picture.tile_heads][index], count, bench);

  const Expander expander(bench, index);
  const u32 bytes = min(picture.inflated_bytes - index * kTileBytes, kTileBytes);
  const u32 up_to_lane = ~0U >> (31 - lane);
  for (u32 first = 0; first < bytes; first += kGroupCells) {
    const u32 group = first / kGroupCells;
    const u32 counts = gpu::shuffle(own_counts, group);
    const u32 starts = counts >> 24;
    if (starts < 2 && bench.slots[slot] == bench.slots[slot + starts] && bench.slots[slot] < kLiteral) {
      const u32 distance = bench.slots[slot] + 1;
      __syncwarp();
      expander.expand_run(first, distance);
    } else {
      u32 tokens[kGroupSteps];
#pragma unroll
      for (u32 step = 0; step < kGroupSteps; ++step) {
        const u32 marks = gpu::shuffle(own_marks[step], group);
        const u32 earlier = step == 0 ? slot : gpu::dot_bytes(counts, 1U << 8 * (step - 1), slot);
        tokens[step] = bench.slots[earlier + __popc(marks & up_to_lane)];
      }
      __syncwarp();
      expander.expand_group(first, tokens);
    }
    slot += starts;
  }
  for (u32 i = bytes + lane; i < kTileBytes; i += gpu::kWarpSize) {
    bench.slots[i] = kLiteral;  // Zeros leave the checksum as it is.
  }
  __syncwarp();
#pragma unroll
  for (u32 i = 0; i < kTileBytes / kVectorCells; i += gpu::kWarpSize) {
    reinterpret_cast<uint4*>(tile.cells)[i + lane] = reinterpret_cast<const uint4*>(bench.slots)[i + lane];
  }
}

}  // namespace

void expand_tiles(const Job& job, Stream stream) {
  gpu::launch(expand_each_tile, {job.tiles.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::png
