// Turns each tile's tokens into cells. Matches within the tile are resolved, so that every cell is
// a literal or points before the tile.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace expand_tiles_kernel {

constexpr u32 kThreads = kTilesPerBlock * gpu::kWarpSize;
constexpr u32 kVectorCells = sizeof(uint4) / sizeof(Cell);
// A lane holds the start masks of one group. The warp expands a group at a time, 32 cells a step.
constexpr u32 kGroupSteps = 4;
constexpr u32 kGroupCells = kGroupSteps * gpu::kWarpSize;
static_assert(kGroupCells * gpu::kWarpSize == kTileBytes);

// The tokens are loaded at the end of the buffer, and the cells grow from its start. They never
// meet, since a token makes at least one cell.
struct alignas(16) TileBuffer {
  u16 slots[kTileBytes + 3 * kVectorCells];
};

struct TileBuffers {
  TileBuffer of[kTilesPerBlock];
};

// Loads the tile's tokens, and returns the slot of the last token of the previous tile.
__device__ __forceinline__ u32 load_tokens(const Tile& tile, TileHeader header, u32 count,
                                           TileBuffer& buffer) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 first = header.first_token % kTileBytes;
  const u32 first_slot = round_up(kTileBytes + 1 - count, kVectorCells) + first % kVectorCells;
  const u32 lead = min(count, (0 - first) % kVectorCells);
  const u32 vectors = (count - lead) / kVectorCells;
  const auto* from = reinterpret_cast<const uint4*>(tile.cells);
  auto* to = reinterpret_cast<uint4*>(buffer.slots + first_slot + lead);
  constexpr u32 kLoadsInFlight = 8;
  for (u32 done = 0; done < vectors; done += kLoadsInFlight * gpu::kWarpSize) {
    uint4 loaded[kLoadsInFlight];
#pragma unroll
    for (u32 k = 0; k < kLoadsInFlight; ++k) {
      const u32 i = min(done + k * gpu::kWarpSize + lane, vectors - 1);
      loaded[k] = from[((first + lead) / kVectorCells + i) % (kTileBytes / kVectorCells)];
    }
#pragma unroll
    for (u32 k = 0; k < kLoadsInFlight; ++k) {
      if (const u32 i = done + k * gpu::kWarpSize + lane; i < vectors) {
        to[i] = loaded[k];
      }
    }
  }
  if (const u32 i = lane < lead ? lane : lane + vectors * kVectorCells; i < count) {
    buffer.slots[first_slot + i] = tile.cells[(first + i) % kTileBytes];
  }
  if (lane == 0) {
    buffer.slots[first_slot - 1] = header.previous_token;
  }
  __syncwarp();
  return first_slot - 1;
}

class Expander {
 public:
  __device__ __forceinline__ Expander(TileBuffer& buffer, u32 tile)
      : slots_(gpu::shared_address(buffer.slots)),
        ring_start_(tile % (kRingBytes / kTileBytes) * kTileBytes) {}

  [[nodiscard]] __device__ __forceinline__ u32 address_of(u32 slot) const {
    return slots_ + slot * sizeof(u16);
  }

  // A token is near if its source is another lane's cell in the same step.
  template <bool kHasNear>
  __device__ __forceinline__ void expand_group(u32 first, const u32 (&tokens)[kGroupSteps]) const {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
    for (u32 step = 0; step < kGroupSteps; ++step) {
      const u32 done = first + step * gpu::kWarpSize;
      const u32 token = tokens[step];
      u32 cell = cell_before(done, token - lane, token);
      if (kHasNear && __ballot_sync(gpu::kAllLanes, token < lane) != 0) {
        u32 root = token < lane ? lane - 1 - token : lane;
#pragma unroll
        for (u32 reach = 1; reach < gpu::kWarpSize; reach *= 2) {
          root = gpu::shuffle(root, root);
        }
        cell = gpu::shuffle(cell, root);
      }
      gpu::store_shared_16(address_of(done + lane), static_cast<int>(cell));
      __syncwarp();
    }
  }

  // Expands a group whose matches all have one distance, and so repeat what lies before the group.
  __device__ __forceinline__ void expand_run(u32 first, u32 token) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    if (token != run_token_) {
      run_token_ = token;
      const u32 reciprocal = token < kGroupCells ? 65535 / (token + 1) + 1 : 0;
#pragma unroll
      for (u32 step = 0; step < kGroupSteps; ++step) {
        const u32 i = step * gpu::kWarpSize + lane;
        run_gaps_[step] = token - i + (i * reciprocal >> 16) * (token + 1);
      }
    }
    u32 cells[kGroupSteps];
#pragma unroll
    for (u32 step = 0; step < kGroupSteps; ++step) {
      cells[step] = cell_before(first, run_gaps_[step], 0);
    }
#pragma unroll
    for (u32 step = 0; step < kGroupSteps; ++step) {
      gpu::store_shared_16(address_of(first + step * gpu::kWarpSize + lane),
                           static_cast<int>(cells[step]));
    }
    __syncwarp();
  }

 private:
  // Returns the cell at position `end - 1 - gap`, or the token if it is a literal.
  [[nodiscard]] __device__ __forceinline__ u32 cell_before(u32 end, u32 gap, u32 token) const {
    const u32 position = ring_start_ + end - 1 - gap;
    u32 cell = token >= kLiteral ? token : min(position, position + kRingBytes);
    gpu::load_shared_16_if(gap < end, cell, address_of(end - 1) - gap * sizeof(u16));
    return cell;
  }

  u32 slots_;
  u32 ring_start_;
  u32 run_token_ = kLiteral;
  u32 run_gaps_[kGroupSteps] = {};
};

// One warp for each tile.
__global__ void __launch_bounds__(kThreads) expand_each_tile(Job job) {
  const gpu::Task task = job[job.tiles.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 warp = gpu::uniform_warp_index();
  const u32 index = task.index * kTilesPerBlock + warp;
  if (index >= info.tile_count() || !job[job.reports][task.item].has_output) {
    return;
  }
  Tile& tile = job[info.tiles][index];
  TileBuffer& buffer = gpu::shared<TileBuffers>().of[warp];
  const uint4 loaded_masks =
      reinterpret_cast<const uint4*>(job[info.start_masks])[index * gpu::kWarpSize + lane];
  const u32 own_masks[kGroupSteps] = {loaded_masks.x, loaded_masks.y, loaded_masks.z,
                                      loaded_masks.w};
  // Byte n is the number of tokens that start in the group up to the end of step n.
  const u32 own_counts = (__popc(loaded_masks.x) | __popc(loaded_masks.y) << 8 |
                          __popc(loaded_masks.z) << 16 | __popc(loaded_masks.w) << 24) *
                         0x01010101U;
  const u32 count = gpu::warp_prefix_sum(own_counts >> 24).total;
  Expander expander(buffer, index);
  // The address of the last token so far.
  u32 address =
      expander.address_of(load_tokens(tile, job[info.tile_headers][index], count, buffer));

  const u32 bytes = min(info.inflated_bytes - index * kTileBytes, kTileBytes);
  const u32 up_to_lane = ~0U >> (31 - lane);
  // These groups may be runs, as most groups of a screenshot are.
  const u32 sparse_groups = __ballot_sync(gpu::kAllLanes, own_counts >> 24 < 2);
#pragma unroll 1
  for (u32 group = 0; group < divide_up(bytes, kGroupCells); ++group) {
    const u32 counts = gpu::shuffle(own_counts, group);
    const auto address_after = [&](u32 step) {
      return gpu::dot_bytes(counts, u32{sizeof(u16)} << 8 * step, address);
    };
    u32 tokens[kGroupSteps];
    bool is_run = false;
    if ((sparse_groups >> group) % 2 != 0) {
      tokens[0] = gpu::load_shared_16(address);
      const u32 last = gpu::load_shared_16(address_after(kGroupSteps - 1));
      is_run = __ballot_sync(gpu::kAllLanes, tokens[0] == last && last < kLiteral) != 0;
    }
    if (is_run) {
      __syncwarp();
      expander.expand_run(group * kGroupCells, tokens[0]);
    } else {
      u32 nearest = kLiteral;
#pragma unroll
      for (u32 step = 0; step < kGroupSteps; ++step) {
        const u32 starts = __popc(gpu::shuffle(own_masks[step], group) & up_to_lane);
        tokens[step] = gpu::load_shared_16((step == 0 ? address : address_after(step - 1)) +
                                           starts * sizeof(u16));
        nearest = min(nearest, tokens[step]);
      }
      __syncwarp();
      if (__ballot_sync(gpu::kAllLanes, nearest < lane) != 0) {
        expander.expand_group<true>(group * kGroupCells, tokens);
      } else {
        expander.expand_group<false>(group * kGroupCells, tokens);
      }
    }
    address = address_after(kGroupSteps - 1);
  }
  for (u32 i = bytes + lane; i < kTileBytes; i += gpu::kWarpSize) {
    buffer.slots[i] = kLiteral;  // Zeros leave the checksum as it is.
  }
  __syncwarp();
#pragma unroll
  for (u32 i = 0; i < kTileBytes / kVectorCells; i += gpu::kWarpSize) {
    reinterpret_cast<uint4*>(tile.cells)[i + lane] =
        reinterpret_cast<const uint4*>(buffer.slots)[i + lane];
  }
}

}  // namespace expand_tiles_kernel

void expand_tiles(const Job& job, Stream stream) {
  using namespace expand_tiles_kernel;
  gpu::launch(expand_each_tile, {job.tiles.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::flate
