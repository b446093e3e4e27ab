#include "gpu/device/block.cuh"
#include "ops/features/track_set.hpp"

namespace pixrush::ops::features {
namespace track_set_kernel {

constexpr u32 kCompactThreads = 1024;
constexpr u32 kDiscThreads = 16;  // At the usual distance, each thread sets one row of a disc.
constexpr u32 kSaveThreads = 256;

// Moves the surviving points to the front. The remaining slots get the ids that new points in those
// slots would have.
__device__ __forceinline__ void compact(const TrackerJob& job, gpu::Workspace workspace) {
  u32 num_tracked = 0;
  for (u32 i = threadIdx.x; i < round_up(job.max_points, kCompactThreads); i += kCompactThreads) {
    const bool survives = job.survives(i, workspace);
    const Id id = survives ? job.track_set.ids[i] : 0;
    const Point point = survives ? job.flow.moved.in(workspace)[i] : Point{};
    const gpu::PrefixScan<u32> scan = gpu::block_prefix_sum<kCompactThreads>(survives ? 1 : 0);
    if (survives) {
      job.track_set.ids[num_tracked + scan.before] = id;
      job.search.points[num_tracked + scan.before] = point;
    }
    num_tracked += scan.total;
  }
  const Id next_id = *job.track_set.next_id;
  for (u32 i = num_tracked + threadIdx.x; i < job.max_points; i += kCompactThreads) {
    job.track_set.ids[i] = next_id + (i - num_tracked);
  }
  if (threadIdx.x == 0) {
    workspace[job.search.counters]->num_tracked = num_tracked;
  }
}

__global__ void __launch_bounds__(kCompactThreads)
    compact_and_mask(const __grid_constant__ TrackerJob job, gpu::Workspace workspace) {
  if (blockIdx.x == 0) {
    compact(job, workspace);
    return;
  }
  const u32 index = ((blockIdx.x - 1) * kCompactThreads + threadIdx.x) / kDiscThreads;
  if (job.survives(index, workspace)) {
    job.search.mask_in(workspace).set_disc(job.flow.moved.in(workspace)[index], job.radius,
                                           threadIdx.x % kDiscThreads, kDiscThreads);
  }
}

// The pyramid is copied rather than double-buffered, so that all replays of a CUDA graph are alike.
__global__ void __launch_bounds__(kSaveThreads)
    save(const __grid_constant__ TrackerJob job, gpu::Workspace workspace) {
  const u32 thread = blockIdx.x * kSaveThreads + threadIdx.x;
  const u32 threads = gridDim.x * kSaveThreads;
  const u32 count = *job.search.count;
  for (u32 i = thread; i < job.max_points; i += threads) {
    job.ids[i] = i < count ? job.track_set.ids[i] : -1;
    job.track_set.points[i] = job.search.points[i];
  }
  if (thread == 0) {
    *job.track_set.next_id += count - workspace[job.search.counters]->num_tracked;
  }
  const auto* from = reinterpret_cast<const uint4*>(job.flow.after.in(workspace));
  const size_t vectors = job.shape.bytes() / sizeof(uint4);
  for (size_t i = thread; i < vectors; i += threads) {
    reinterpret_cast<uint4*>(job.saved_pyramid)[i] = from[i];
  }
}

}  // namespace track_set_kernel

void compact_tracks(const TrackerJob& job, gpu::Workspace workspace, Stream stream) {
  using namespace track_set_kernel;
  const u32 blocks = 1 + divide_up(job.max_points * kDiscThreads, kCompactThreads);
  gpu::launch(compact_and_mask, gpu::user_stream_grid(blocks, kCompactThreads), stream, job,
              workspace);
}

void save_state(const TrackerJob& job, int multiprocessors, gpu::Workspace workspace,
                Stream stream) {
  using namespace track_set_kernel;
  const size_t vectors = max(job.shape.bytes() / sizeof(uint4), size_t{job.max_points});
  const u32 blocks = min(divide_up(vectors, kSaveThreads), size_t{8} * multiprocessors);
  gpu::launch(save, gpu::user_stream_grid(blocks, kSaveThreads), stream, job, workspace);
}

}  // namespace pixrush::ops::features
