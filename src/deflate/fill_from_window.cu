// Walks through a stream's tiles in order, and turns their cells into bytes by looking them up in
// the window of the preceding bytes. The walk also checks the Adler-32.
//
// A long walk is cut into segments. map_segments first walks each segment with a window whose bytes
// are their own positions, which shows where each byte of its last window comes from. With these
// maps, propagate_windows computes the actual window at the start of each segment. Then all
// segments can be filled at once.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace fill_from_window_kernel {

constexpr u32 kCellsPerThread = sizeof(uint4) / sizeof(Cell);
constexpr u32 kThreads = kTileBytes / kCellsPerThread;
// A step takes longer than a load from the cache, but less time than a load from memory.
constexpr u32 kTilesAhead = 8;

__device__ __forceinline__ u32 look_up(const Ring& ring, u32 low, u32 high) {
  return __byte_perm(__byte_perm(ring.bytes[low & 0xFFFF], ring.bytes[low >> 16], 0x40),
                     __byte_perm(ring.bytes[high & 0xFFFF], ring.bytes[high >> 16], 0x40), 0x5410);
}

// One thread's part of the checksum. No sum overflows for up to 2 GiB.
class AdlerSums {
 public:
  __device__ __forceinline__ void add(uint2 bytes, u32 tile) {
    const u32 sum = gpu::dot_bytes(bytes.x, 0x01010101, gpu::dot_bytes(bytes.y, 0x01010101, 0U));
    plain_ += sum;
    by_tile_ += u64{sum} * tile;
    by_byte_ = gpu::dot_bytes(bytes.x, 0x03020100, gpu::dot_bytes(bytes.y, 0x07060504, by_byte_));
  }

  // The whole thread block calls this function.
  __device__ __forceinline__ void add_to(Report& report) const {
    const u64 weighted =
        by_tile_ * kTileBytes + u64{plain_} * threadIdx.x * kCellsPerThread + by_byte_;
    const u32 sum = gpu::block_prefix_sum<kThreads>(plain_ % kAdlerModulus).total;
    const u32 weighted_sum = gpu::block_prefix_sum<kThreads>(weighted % kAdlerModulus).total;
    if (threadIdx.x == 0) {
      atomicAdd(&report.byte_sum, sum % kAdlerModulus);
      atomicAdd(&report.weighted_sum, weighted_sum % kAdlerModulus);
    }
  }

 private:
  u32 plain_ = 0;
  u64 by_tile_ = 0;
  u32 by_byte_ = 0;
};

// Fills a ring from `first` on with the lower or the upper byte of each position.
__device__ __forceinline__ void fill_with_positions(Ring& ring, u32 first, bool upper) {
  for (u32 position = first + 4 * threadIdx.x; position < sizeof ring; position += 4 * kThreads) {
    *reinterpret_cast<u32*>(ring.bytes + position) =
        upper ? position / 256 * 0x01010101 : position % 256 * 0x01010101 + 0x03020100;
  }
}

// Walks one segment, and calls visit(tile, bytes) once all threads have read that tile's cells.
template <class Visit>
__device__ __forceinline__ void walk(const Job& job, const StreamInfo& info, u32 segment,
                                     Ring& ring, const Visit& visit) {
  const u32 first = segment * info.segment_tiles;
  const u32 end = min(first + info.segment_tiles, info.tile_count());
  const uint4* cells = reinterpret_cast<const uint4*>(job[info.tiles] + first) + threadIdx.x;
  uint4 next = __ldcg(cells);
  u32 position = threadIdx.x * kCellsPerThread;
  __syncthreads();
#pragma unroll 2
  for (u32 tile = first; tile < end; ++tile) {
    const uint4 current = next;
    cells += tile + 1 < end ? kThreads : 0;
    next = __ldcg(cells);
    if (tile + kTilesAhead < end && threadIdx.x % 2 == 0) {  // One thread for each sector.
      gpu::prefetch_l2(cells + (kTilesAhead - 1) * kThreads);
    }
    const uint2 bytes{look_up(ring, current.x, current.y), look_up(ring, current.z, current.w)};
    *reinterpret_cast<uint2*>(ring.bytes + position) = bytes;
    __syncthreads();
    visit(tile, bytes);
    position = min(position + kTileBytes, position + kTileBytes - kRingBytes);
  }
}

// Two blocks for each segment but a stream's last: one for each byte of the positions.
__global__ void __launch_bounds__(kThreads) map_segments(Job job) {
  const gpu::Task task = job[job.mappings.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  if (!job[job.reports][task.item].has_output) {
    return;
  }
  const bool upper = task.index % 2 != 0;
  auto& ring = gpu::shared<Ring>();
  fill_with_positions(ring, 0, upper);
  walk(job, info, task.index / 2, ring, [](u32 /*tile*/, uint2 /*bytes*/) {});
  SegmentWindow& window = job[info.windows][task.index / 2];
  gpu::block_copy(upper ? &window.high : &window.low, &ring);
}

// One block for each stream that has several segments.
__global__ void __launch_bounds__(kThreads) propagate_windows(Job job) {
  constexpr u32 kRingTiles = kRingBytes / kTileBytes;
  const u32 item = job[job.propagations.tasks][blockIdx.x].item;
  const StreamInfo& info = job[job.streams][item];
  if (!job[job.reports][item].has_output) {
    return;
  }
  auto& ring = gpu::shared<Ring>();
  fill_with_positions(ring, 0, false);
  const auto thread_part = [](Ring& of, u32 tile) {
    return reinterpret_cast<uint2*>(of.bytes) + tile * kThreads + threadIdx.x;
  };
  SegmentWindow* window = job[info.windows];
  for (u32 remaining = info.segment_count() - 1; remaining > 0; --remaining, ++window) {
    uint2 low[kRingTiles];
    uint2 high[kRingTiles];
#pragma unroll
    for (u32 i = 0; i < kRingTiles; ++i) {
      low[i] = *thread_part(window->low, i);
      high[i] = *thread_part(window->high, i);
    }
    __syncthreads();
    const auto look_up_four = [&](u32 lower, u32 upper) {
      return look_up(ring, __byte_perm(lower, upper, 0x5140), __byte_perm(lower, upper, 0x7362));
    };
#pragma unroll
    for (u32 i = 0; i < kRingTiles; ++i) {
      low[i] = {look_up_four(low[i].x, high[i].x), look_up_four(low[i].y, high[i].y)};
    }
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < kRingTiles; ++i) {
      *thread_part(ring, i) = low[i];
      *thread_part(window->low, i) = low[i];
    }
  }
}

// One block for each segment.
__global__ void __launch_bounds__(kThreads) fill_segments(Job job) {
  const gpu::Task task = job[job.segments.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  Report& report = job[job.reports][task.item];
  if (!report.has_output) {
    return;
  }
  auto& ring = gpu::shared<Ring>();
  if (task.index == 0) {
    fill_with_positions(ring, kLiteral, false);
  } else {
    gpu::block_copy(&ring, &job[info.windows][task.index - 1].low);
  }
  uint2* inflated = reinterpret_cast<uint2*>(job[info.inflated]) + threadIdx.x;
  AdlerSums sums;
  walk(job, info, task.index, ring, [&](u32 tile, uint2 bytes) {
    inflated[tile * kThreads] = bytes;
    sums.add(bytes, tile);
  });
  sums.add_to(report);
  if (gpu::is_last_to_arrive(&report.segments_done, info.segment_count()) && threadIdx.x == 0 &&
      report.inflated_bytes == info.inflated_bytes &&
      adler_of(info.inflated_bytes, __ldcg(&report.byte_sum), __ldcg(&report.weighted_sum)) !=
          report.adler) {
    report.flags |= Report::kWrongAdler;
  }
}

}  // namespace fill_from_window_kernel

void fill_from_window(const Job& job, Stream stream) {
  using namespace fill_from_window_kernel;
  gpu::launch(map_segments, {job.mappings.count, kThreads}, stream, job);
  gpu::launch(propagate_windows, {job.propagations.count, kThreads}, stream, job);
  gpu::launch(fill_segments, {job.segments.count, kThreads}, stream, job);
}

}  // namespace pixrush::flate
