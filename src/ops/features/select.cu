// The greedy selection of corners, with one block per frame. The sorted candidates are processed in
// chunks of 1024. The exclusion mask rejects those that are near a corner of an earlier chunk. Any
// other candidate is accepted once all its stronger neighbours are rejected, and rejected once one
// of them is accepted. The result equals that of a sequential pass.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace select_kernel {

constexpr u32 kChunkSize = 1024;
constexpr u32 kBuckets = 4 * kChunkSize;
constexpr u32 kEndOfList = kChunkSize;

enum class Decision : u8 { undecided, accepted, rejected };

// The candidates of a chunk, in linked lists that are indexed by a hash of their grid cell.
struct Chunk {
  Pixel pixels[kChunkSize];
  Pixel accepted[kChunkSize];
  u32 heads[kBuckets];
  u16 next[kChunkSize];
  Decision decisions[kChunkSize];
};

__device__ __forceinline__ int bit_width(int value) { return 32 - __clz(value); }

// The cells are large enough that a candidate's neighbours lie in 2 x 2 of them.
class SpatialHash {
 public:
  __device__ explicit SpatialHash(const MinDistance& min_distance)
      : min_distance_(min_distance), shift_(bit_width(2 * min_distance.max_offset)) {}

  [[nodiscard]] __device__ u32 bucket_of(Pixel pixel) const {
    return hash(pixel.x >> shift_, pixel.y >> shift_);
  }

  // Calls visit(index) for each stronger candidate that is too close to this thread's candidate.
  template <class Visit>
  __device__ void for_each_stronger_neighbor(const Chunk& chunk, Pixel center,
                                             const Visit& visit) const {
    const int max_offset = min_distance_.max_offset;
    const Pixel first{(center.x - max_offset) >> shift_, (center.y - max_offset) >> shift_};
    const Pixel last{(center.x + max_offset) >> shift_, (center.y + max_offset) >> shift_};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Pixel cell{first.x + i % 2, first.y + i / 2};
      u32 other =
          cell.x <= last.x && cell.y <= last.y ? chunk.heads[hash(cell.x, cell.y)] : kEndOfList;
      for (; other != kEndOfList; other = chunk.next[other]) {
        const Pixel pixel = chunk.pixels[other];
        if (other < threadIdx.x && min_distance_.is_close(pixel.x - center.x, pixel.y - center.y)) {
          visit(other);
        }
      }
    }
  }

 private:
  __device__ static u32 hash(u32 x, u32 y) { return (x + 157 * y) % kBuckets; }

  MinDistance min_distance_;
  int shift_;
};

// The stronger candidates that are too close to a given candidate. Usually there are few, and their
// indices are then cached, so that the lists are searched only once.
class StrongerNeighbors {
 public:
  __device__ StrongerNeighbors(const SpatialHash& grid, const Chunk& chunk, Pixel pixel,
                               bool is_eligible)
      : grid_(&grid), chunk_(&chunk), pixel_(pixel) {
    if (is_eligible) {
      grid.for_each_stronger_neighbor(chunk, pixel, [&](u32 other) {
        cached_ = cached_ * kChunkSize + other;
        ++count_;
      });
    }
  }

  [[nodiscard]] __device__ bool any() const { return count_ > 0; }

  [[nodiscard]] __device__ Decision decide() const {
    u32 seen = 0;
    const auto record = [&](u32 other) { seen |= bit_of(chunk_->decisions[other]); };
    if (count_ <= kMaxCached) {
      u64 remaining = cached_;
      for (u32 i = 0; i < count_; ++i, remaining /= kChunkSize) {
        record(remaining % kChunkSize);
      }
    } else {
      grid_->for_each_stronger_neighbor(*chunk_, pixel_, record);
    }
    if ((seen & bit_of(Decision::accepted)) != 0) {
      return Decision::rejected;
    }
    return (seen & bit_of(Decision::undecided)) != 0 ? Decision::undecided : Decision::accepted;
  }

 private:
  static constexpr u32 kMaxCached = 6;  // Each cached index takes ten bits.
  __device__ static u32 bit_of(Decision decision) { return 1U << static_cast<u32>(decision); }

  const SpatialHash* grid_;
  const Chunk* chunk_;
  Pixel pixel_;
  u64 cached_ = 0;
  u32 count_ = 0;
};

// Returns whether this thread's candidate is accepted. The lists are empty before and after the
// call.
__device__ __forceinline__ bool suppress_in_chunk(Chunk& chunk, const SpatialHash& grid,
                                                  Pixel pixel, bool is_eligible) {
  u32* head = &chunk.heads[grid.bucket_of(pixel)];
  if (is_eligible) {
    chunk.pixels[threadIdx.x] = pixel;
    chunk.next[threadIdx.x] = static_cast<u16>(atomicExch(head, threadIdx.x));
  }
  __syncthreads();
  const StrongerNeighbors neighbors(grid, chunk, pixel, is_eligible);
  Decision decision = neighbors.any() ? Decision::undecided : Decision::accepted;
  chunk.decisions[threadIdx.x] = decision;
  while (__syncthreads_or(decision == Decision::undecided) != 0) {
    decision = decision == Decision::undecided ? neighbors.decide() : decision;
    __syncthreads();
    chunk.decisions[threadIdx.x] = decision;
  }
  if (is_eligible && chunk.next[threadIdx.x] == kEndOfList) {
    *head = kEndOfList;
  }
  return is_eligible && decision == Decision::accepted;
}

// Sets the discs around corners in the exclusion mask. A group of threads handles one disc at a
// time, and divides the disc's rows among its threads.
class DiscRasterizer {
 public:
  __device__ DiscRasterizer(const ExclusionMask& mask, const MinDistance& min_distance)
      : mask_(mask),
        min_distance_(min_distance),
        max_dy_(min(min_distance.max_offset, mask.height - 1)),
        group_size_(min(2U * max_dy_ + 1, kChunkSize)),
        num_groups_(kChunkSize / group_size_),
        group_(threadIdx.x / group_size_),
        first_dy_(static_cast<int>(threadIdx.x % group_size_) - max_dy_),
        first_half_width_(min_distance.half_width_at(first_dy_)) {}

  __device__ void set_discs(const Pixel* corners, u32 count) const {
    for (int dy = first_dy_; dy <= max_dy_ && group_ < num_groups_; dy += group_size_) {
      const int half_width = dy == first_dy_ ? first_half_width_ : min_distance_.half_width_at(dy);
      for (u32 i = group_; i < count; i += num_groups_) {
        const Pixel corner = corners[i];
        mask_.set_row(corner.x - half_width, corner.x + half_width, corner.y + dy);
      }
    }
  }

 private:
  ExclusionMask mask_;
  MinDistance min_distance_;
  int max_dy_;
  u32 group_size_;
  u32 num_groups_;
  u32 group_;
  int first_dy_;
  int first_half_width_;
};

__device__ __forceinline__ Point point_of(Pixel pixel) {
  return {static_cast<float>(pixel.x), static_cast<float>(pixel.y)};
}

// Appends corners to the tracked points, and returns the new number of points.
__device__ __forceinline__ u32 select_from(const Search& search, const SearchCounters& counters,
                                           const CornerSettings& settings,
                                           gpu::Workspace workspace) {
  const u64* keys = search.key_buffer(merges_for(counters.survivors), workspace);
  const auto key_at = [&](u32 i) { return i < counters.survivors ? __ldg(keys + i) : 0; };
  const float threshold = __uint_as_float(counters.best_score) * settings.quality;
  const ExclusionMask mask = search.mask_in(workspace);
  const SpatialHash grid(settings.min_distance);
  const DiscRasterizer rasterizer(mask, settings.min_distance);
  auto& chunk = gpu::shared<Chunk>();
  for (u32 i = threadIdx.x; i < kBuckets; i += kChunkSize) {
    chunk.heads[i] = kEndOfList;
  }
  u32 count = counters.num_tracked;
  u64 next = key_at(threadIdx.x);
  for (u32 first = 0; count < settings.max_corners && score_of(key_at(first)) > threshold;
       first += kChunkSize) {
    const u64 key = next;
    next = key_at(first + kChunkSize + threadIdx.x);
    const Pixel pixel = pixel_of(key, mask.width);
    const bool is_eligible = score_of(key) > threshold &&
                             (__ldcg(mask.word_of(pixel.x, pixel.y)) >> pixel.x % 32 & 1) == 0;
    if (__syncthreads_or(is_eligible) == 0) {
      continue;
    }
    const bool is_accepted = suppress_in_chunk(chunk, grid, pixel, is_eligible);
    const gpu::PrefixScan<u32> accepted = gpu::block_prefix_sum<kChunkSize>(is_accepted ? 1 : 0);
    if (is_accepted && count + accepted.before < settings.max_corners) {
      search.points[count + accepted.before] = point_of(pixel);
      chunk.accepted[accepted.before] = pixel;
    }
    count = min(count + accepted.total, settings.max_corners);
    __syncthreads();
    rasterizer.set_discs(chunk.accepted, count < settings.max_corners ? accepted.total : 0);
    __syncthreads();
  }
  return count;
}

// This is select_from() for survivors that are all known to be accepted.
__device__ __forceinline__ u32 take_strongest(const Search& search, const SearchCounters& counters,
                                              u32 max_corners, gpu::Workspace workspace) {
  const u64* keys = search.key_buffer(merges_for(counters.survivors), workspace);
  const u32 taken = min(counters.survivors, max_corners - counters.num_tracked);
#pragma unroll 4
  for (u32 i = threadIdx.x; i < taken; i += kChunkSize) {
    search.points[counters.num_tracked + i] =
        point_of(pixel_of(__ldg(keys + i), search.frame.rows.width));
  }
  return counters.num_tracked + taken;
}

__global__ void __launch_bounds__(kChunkSize)
    select_greedily(gpu::DependentLaunch start, const __grid_constant__ Searches frames,
                    CornerSettings settings, gpu::Workspace workspace) {
  start.wait();
  const Search search = frames.locate(workspace, blockIdx.x).item;
  const SearchCounters counters = *workspace[search.counters];
  const u32 count = counters.has_undecided != 0
                        ? select_from(search, counters, settings, workspace)
                        : take_strongest(search, counters, settings.max_corners, workspace);
  for (u32 i = count + threadIdx.x; i < settings.max_corners; i += kChunkSize) {
    search.points[i] = no_point();
  }
  if (threadIdx.x == 0) {
    *search.count = static_cast<int>(count);
  }
}

}  // namespace select_kernel

void select_corners(const SearchLaunch& params, gpu::Workspace workspace, Stream stream) {
  using namespace select_kernel;
  gpu::launch_dependent(select_greedily, gpu::user_stream_grid(params.frames.blocks, kChunkSize),
                        stream, params.frames, params.settings, workspace);
}

}  // namespace pixrush::ops::features
