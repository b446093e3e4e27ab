// Chooses each row's filter from a sample of its bytes.
#include "formats/png/encode/rows.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {
namespace choose_filters_kernel {

// A 1080p image has 12 rows in a task.
constexpr u32 kWarps = 12;
constexpr u32 kThreads = kWarps * gpu::kWarpSize;

// A pass looks at a strip for each lane. Looking at whole rows would save 0.5%.
constexpr u32 kRowBytesPerPass = 4096;
constexpr u32 kMaxPasses = 4;
// A large error costs few more bits than a middling one. Without a limit, the edges in a screenshot
// would outweigh its flat areas.
constexpr u32 kMaxErrorPerWord = 48;

// Lists the filters in order of preference. The earlier filter wins a tie.
__device__ __forceinline__ constexpr Filter filter_by_preference(u32 rank) {
  constexpr Filter kOrder[kFilters] = {Filter::up, Filter::sub, Filter::paeth, Filter::none,
                                       Filter::average};
  return kOrder[rank];
}

__device__ __forceinline__ Filter best_filter(const Rows& rows, u32 row_bytes, u32 y) {
  if (y == 0) {
    return Filter::sub;
  }
  if (!rows.has_strip_at(Rows::kFirstStripStart)) {
    return Filter::paeth;
  }
  // Strips go in pairs, which waste less of the sectors that they touch.
  const u32 strips = min(divide_up(row_bytes, kRowBytesPerPass), kMaxPasses) * gpu::kWarpSize;
  const u32 step = max(2 * (row_bytes / strips), 2 * kStripBytes);
  u32 errors[kFilters] = {};
  for (u32 i = threadIdx.x % gpu::kWarpSize; i < strips; i += gpu::kWarpSize) {
    const u32 x = Rows::kFirstStripStart + i / 2 * step + i % 2 * kStripBytes;
    if (!rows.has_strip_at(x)) {
      break;
    }
    const Strip strip = rows.strip(x, y);
#pragma unroll
    for (const Neighbours& word : strip.words) {
#pragma unroll
      for (u32 rank = 0; rank < kFilters; ++rank) {
        errors[rank] += min(__vsadu4(word.current, word.prediction(filter_by_preference(rank))),
                            kMaxErrorPerWord);
      }
    }
  }
  Filter best = Filter::none;
  u32 min_error = ~0U;
#pragma unroll
  for (u32 rank = 0; rank < kFilters; ++rank) {
    const u32 error = gpu::warp_prefix_sum(errors[rank]).total;
    best = error < min_error ? filter_by_preference(rank) : best;
    min_error = min(error, min_error);
  }
  return best;
}

// A block takes about a deflate block's worth of rows, and a warp takes one row at a time.
__global__ void __launch_bounds__(kThreads) sample_rows(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const Rows rows(job, frame);
  const u32 rows_per_block = divide_up(frame.height, frame.block_count);
  const u32 end = min((task.index + 1) * rows_per_block, frame.height);
  for (u32 y = task.index * rows_per_block + threadIdx.x / gpu::kWarpSize; y < end; y += kWarps) {
    const Filter filter = best_filter(rows, frame.row_bytes, y);
    if (threadIdx.x % gpu::kWarpSize == 0) {
      job.workspace[frame.filters][y] = filter;
    }
  }
}

}  // namespace choose_filters_kernel

void choose_filters(const Job& job, Stream stream) {
  using namespace choose_filters_kernel;
  gpu::launch(sample_rows, {job.tasks.count, kThreads}, stream, job);
}

}  // namespace pixrush::png::encoder
