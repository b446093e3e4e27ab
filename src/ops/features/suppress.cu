// Removes, for all tiles in parallel, the candidates that the greedy selection would reject. A
// candidate is accepted once all its stronger neighbours are rejected, and rejected once one of
// them is accepted. A block learns the decisions of the adjacent tiles from their keys.
//
// No block depends on another's progress: it gives up after a while, since its neighbours may not
// have started. A second launch finishes those few tiles. Candidates that are undecided even then,
// or that have too many others around them, are left to select_corners().
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace suppress_kernel {

// A tile of noise has about 110 candidates.
constexpr u32 kThreads = 160;
constexpr u32 kSlotsPerThread = 4;
constexpr u32 kMaxSlots = kSlotsPerThread * kThreads;
constexpr u32 kMaxWords = kMaxSlots / 32;
// The neighbours of a tile's candidates must lie in the adjacent tiles.
constexpr int kMaxOffset = kTileHeight - 2;
constexpr int kMaxStalledRounds = 32;

// A decision is published in the two bits of a key that neither its score nor its position uses.
constexpr u64 kAcceptedBit = u64{1} << 63;
constexpr u64 kRejectedBit = u64{1} << 31;
constexpr u64 kDecisionBits = kAcceptedBit | kRejectedBit;

// The tile's candidates, followed by those of other tiles that are near it.
struct Slots {
  u64 keys[kMaxSlots];  // The position is in two halves of a word, and counts from the tile's halo.
  u32 sources[kMaxSlots];
  // These three have a bit for each slot.
  u32 stronger_neighbors[kMaxWords][kThreads];
  u32 accepted[kMaxWords];
  u32 undecided[kMaxWords];
  u32 count;
  u32 first_survivor;
};

class Neighborhood {
 public:
  __device__ __forceinline__ Neighborhood(const Search& search, u32 tile, int max_offset,
                                          gpu::Workspace workspace)
      : slots_(gpu::shared<Slots>()),
        keys_(search.key_buffer(1, workspace)),
        own_(workspace[search.tile_keys][tile]),
        width_(search.frame.rows.width) {
    const auto across = static_cast<int>(tiles_per_row(search.frame.rows));
    const int down = divide_up(search.frame.rows.height - 2, kTileHeight - 2);
    const Pixel place{static_cast<int>(tile % across), static_cast<int>(tile / across)};
    origin_ = {place.x * (kTileWidth - 2) + 1 - max_offset,
               place.y * (kTileHeight - 2) + 1 - max_offset};
#pragma unroll
    for (u32 i = 0; i < kSlotsPerThread; ++i) {
      slots_.keys[i * kThreads + threadIdx.x] = 0;
    }
    if (threadIdx.x < own_.count) {
      slots_.keys[threadIdx.x] = local_key(keys_[own_.first + threadIdx.x]);
    }
    if (threadIdx.x == 0) {
      slots_.count = own_.count;
    }
    __syncthreads();
    // Each of the eight adjacent tiles has an eighth of the threads.
    constexpr u32 kTileThreads = kThreads / 8;
    const int index = static_cast<int>(threadIdx.x / kTileThreads + threadIdx.x / (kThreads / 2));
    const Pixel other{place.x + index % 3 - 1, place.y + index / 3 - 1};
    if (other.x >= 0 && other.x < across && other.y >= 0 && other.y < down) {
      const TileKeys range = workspace[search.tile_keys][other.y * across + other.x];
#pragma unroll 4
      for (u32 i = threadIdx.x % kTileThreads; i < range.count; i += kTileThreads) {
        add_if_near(range.first + i, max_offset);
      }
    }
    __syncthreads();
    count_ = slots_.count;
  }

  // Returns the decision bits of the thread's candidate, given those that it starts with.
  __device__ __forceinline__ u64 decide(u64 key, u64 decision, int min_squared) {
    if (count_ > kMaxSlots) {
      return decision;
    }
    if (decision == 0) {
      find_stronger_neighbors(min_squared);
    } else if (threadIdx.x < own_.count) {
      keys_[own_.first + threadIdx.x] = key | decision;
    }
    for (int stalled = 0; stalled < kMaxStalledRounds;) {
      share_decisions(decision);
      if (__syncthreads_or(decision == 0) == 0) {
        break;
      }
      const u64 made = decision == 0 ? from_neighbors() : 0;
      if (made != 0) {
        decision = made;
        keys_[own_.first + threadIdx.x] = key | decision;
      }
      stalled = __syncthreads_or(made != 0) != 0 ? 0 : stalled + 1;
    }
    return decision;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ Pixel local_pixel(u64 key) const {
    const Pixel pixel = pixel_of(key & ~kDecisionBits, width_);
    return {pixel.x - origin_.x, pixel.y - origin_.y};
  }
  [[nodiscard]] __device__ __forceinline__ u64 local_key(u64 key) const {
    const Pixel pixel = local_pixel(key);
    return key_of(score_of(key & ~kDecisionBits), pixel.x, pixel.y, 1 << 16);
  }

  __device__ __forceinline__ void add_if_near(u32 source, int max_offset) {
    const u64 key = keys_[source];
    const Pixel pixel = local_pixel(key);
    if (pixel.x >= 0 && pixel.x < kTileWidth - 2 + 2 * max_offset && pixel.y >= 0 &&
        pixel.y < kTileHeight - 2 + 2 * max_offset) {
      if (const u32 slot = atomicAdd(&slots_.count, 1); slot < kMaxSlots) {
        slots_.keys[slot] = local_key(key);
        slots_.sources[slot] = source;
      }
    }
  }

  __device__ __forceinline__ void find_stronger_neighbors(int min_squared) {
    const u64 key = slots_.keys[threadIdx.x];
    const Pixel center = pixel_of(key, 1 << 16);
#pragma unroll 1
    for (u32 word = 0; 32 * word < count_; ++word) {
      u32 bits = 0;
#pragma unroll 8
      for (u32 bit = 0; bit < 32; ++bit) {
        const u64 other = slots_.keys[32 * word + bit];
        const Pixel pixel = pixel_of(other, 1 << 16);
        const int dx = pixel.x - center.x;
        const int dy = pixel.y - center.y;
        bits |= u32{other > key} * u32{dx * dx + dy * dy < min_squared} << bit;
      }
      slots_.stronger_neighbors[word][threadIdx.x] = bits;
    }
  }

  __device__ __forceinline__ void share_decisions(u64 own_decision) {
    u64 decisions[kSlotsPerThread];
#pragma unroll
    for (u32 i = 0; i < kSlotsPerThread; ++i) {
      const u32 slot = i * kThreads + threadIdx.x;
      decisions[i] =
          slot >= own_.count && slot < count_ ? keys_[slots_.sources[slot]] : own_decision;
    }
#pragma unroll
    for (u32 i = 0; i < kSlotsPerThread && i * kThreads < count_; ++i) {
      const u32 word = (i * kThreads + threadIdx.x) / 32;
      const u32 accepted = __ballot_sync(gpu::kAllLanes, (decisions[i] & kAcceptedBit) != 0);
      const u32 undecided = __ballot_sync(gpu::kAllLanes, (decisions[i] & kDecisionBits) == 0);
      if (threadIdx.x % gpu::kWarpSize == 0) {
        slots_.accepted[word] = accepted;
        slots_.undecided[word] = undecided;
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ u64 from_neighbors() const {
    u32 accepted = 0;
    u32 undecided = 0;
#pragma unroll 2
    for (u32 word = 0; 32 * word < count_; ++word) {
      const u32 neighbors = slots_.stronger_neighbors[word][threadIdx.x];
      accepted |= neighbors & slots_.accepted[word];
      undecided |= neighbors & slots_.undecided[word];
    }
    if (accepted != 0) {
      return kRejectedBit;
    }
    return undecided != 0 ? 0 : kAcceptedBit;
  }

  Slots& slots_;
  volatile u64* keys_;
  TileKeys own_;
  u32 width_;
  Pixel origin_{};
  u32 count_ = 0;
};

// Appends the keys that are not rejected to those that are sorted next. The whole block calls this.
__device__ __forceinline__ void keep_survivors(const Search& search, u64 key, u64 decision,
                                               gpu::Workspace workspace) {
  SearchCounters* counters = workspace[search.counters];
  u32& first = gpu::shared<Slots>().first_survivor;
  const gpu::PrefixScan<u32> kept =
      gpu::block_prefix_sum<kThreads>(decision != kRejectedBit ? 1 : 0);
  if (threadIdx.x == 0 && kept.total > 0) {
    first = atomicAdd(&counters->survivors, kept.total);
  }
  if (__syncthreads_or(decision == 0) != 0 && threadIdx.x == 0) {
    counters->has_undecided = 1;
  }
  if (decision != kRejectedBit) {
    search.key_buffer(0, workspace)[first + kept.before] = key;
  }
}

// A block has one tile, and a thread has one candidate at a time.
__global__ void __launch_bounds__(kThreads, gpu::clamp_blocks_per_sm(kThreads, 9))
    suppress_tiles(gpu::DependentLaunch start, const __grid_constant__ Searches batch,
                   CornerSettings settings, bool is_retry, gpu::Workspace workspace) {
  start.wait();
  const auto [search, tile] = batch.locate(workspace, blockIdx.x);
  const TileKeys own = workspace[search.tile_keys][tile];
  SearchCounters* counters = workspace[search.counters];
  const int max_offset = settings.min_distance.max_offset;
  const bool can_decide = max_offset > 0 && max_offset <= kMaxOffset && own.count <= kThreads;
  if (is_retry && (!can_decide || counters->needs_retry == 0)) {
    return;
  }
  const float threshold = __uint_as_float(counters->best_score) * settings.quality;
  const bool has_mask = counters->num_tracked > 0;
  const ExclusionMask mask = search.mask_in(workspace);
  for (u32 i = threadIdx.x; i < round_up(own.count, kThreads); i += kThreads) {
    const u64 stored = i < own.count ? search.key_buffer(1, workspace)[own.first + i] : 0;
    const u64 key = stored & ~kDecisionBits;
    const Pixel pixel = pixel_of(key, mask.width);
    u64 decision = max_offset == 0 ? kAcceptedBit : stored & kDecisionBits;
    if (score_of(key) <= threshold ||
        (has_mask && (*mask.word_of(pixel.x, pixel.y) >> pixel.x % 32 & 1) != 0)) {
      decision = kRejectedBit;
    }
    if (can_decide) {
      if (is_retry && __syncthreads_or(decision == 0) == 0) {
        return;  // The first launch has kept this tile's survivors.
      }
      decision = Neighborhood(search, tile, max_offset, workspace)
                     .decide(key, decision, static_cast<int>(settings.min_distance.min_squared));
      if (!is_retry && __syncthreads_or(decision == 0) != 0) {
        counters->needs_retry = 1;
        return;
      }
    }
    keep_survivors(search, key, decision, workspace);
  }
}

}  // namespace suppress_kernel

void suppress_candidates(const SearchLaunch& params, gpu::Workspace workspace, Stream stream) {
  using namespace suppress_kernel;
  gpu::Grid grid = gpu::user_stream_grid(params.tiles.blocks, kThreads);
  for (const bool is_retry : {false, true}) {
    // The first launch's blocks wait for each other, so they get the whole GPU and start together.
    grid.may_overlap = is_retry;
    gpu::launch_dependent(suppress_tiles, grid, stream, params.tiles, params.settings, is_retry,
                          workspace);
  }
}

}  // namespace pixrush::ops::features
