#include "gpu/device/block.cuh"
#include "ops/features/track_set.hpp"

namespace pixrush::ops::features {
namespace track_set_kernel {

constexpr u32 kSiftThreads = 1024;
constexpr u32 kDiscThreads = 16;  // A row each, at the usual distance.
constexpr u32 kKeepThreads = 256;

// The places after the survivors get the ids that new points there would have.
__device__ __forceinline__ void close_ranks(const Renewal& job, gpu::Workspace workspace) {
  u32 living = 0;
  for (u32 i = threadIdx.x; i < round_up(job.most, kSiftThreads); i += kSiftThreads) {
    const bool survives = job.survives(i, workspace);
    const Id id = survives ? job.track_set.ids[i] : 0;
    const Point point = survives ? job.flow.moved.in(workspace)[i] : Point{};
    const gpu::Scanned<u32> others = gpu::block_sum<kSiftThreads>(survives ? 1 : 0);
    if (survives) {
      job.track_set.ids[living + others.before] = id;
      job.search.points[living + others.before] = point;
    }
    living += others.total;
  }
  const Id next_id = *job.track_set.next_id;
  for (u32 i = living + threadIdx.x; i < job.most; i += kSiftThreads) {
    job.track_set.ids[i] = next_id + (i - living);
  }
  if (threadIdx.x == 0) {
    workspace[job.search.tally]->living = living;
  }
}

__global__ void __launch_bounds__(kSiftThreads)
    sift(const __grid_constant__ Renewal job, gpu::Workspace workspace) {
  if (blockIdx.x == 0) {
    close_ranks(job, workspace);
    return;
  }
  const u32 index = ((blockIdx.x - 1) * kSiftThreads + threadIdx.x) / kDiscThreads;
  if (job.survives(index, workspace)) {
    job.search.claims_in(workspace).claim_disc(job.flow.moved.in(workspace)[index], job.radius,
                                               threadIdx.x % kDiscThreads, kDiscThreads);
  }
}

// The pyramid is copied, where two could take turns, so that a graph's replays are all alike.
__global__ void __launch_bounds__(kKeepThreads)
    keep(const __grid_constant__ Renewal job, gpu::Workspace workspace) {
  const u32 thread = blockIdx.x * kKeepThreads + threadIdx.x;
  const u32 threads = gridDim.x * kKeepThreads;
  const u32 count = *job.search.count;
  for (u32 i = thread; i < job.most; i += threads) {
    job.ids[i] = i < count ? job.track_set.ids[i] : -1;
    job.track_set.points[i] = job.search.points[i];
  }
  if (thread == 0) {
    *job.track_set.next_id += count - workspace[job.search.tally]->living;
  }
  const auto* from = reinterpret_cast<const uint4*>(job.flow.after.in(workspace));
  const size_t pieces = job.shape.bytes() / sizeof(uint4);
  for (size_t i = thread; i < pieces; i += threads) {
    reinterpret_cast<uint4*>(job.kept_pyramid)[i] = from[i];
  }
}

}  // namespace track_set_kernel

void sift_points(const Renewal& job, gpu::Workspace workspace, Stream stream) {
  using namespace track_set_kernel;
  const u32 blocks = 1 + divide_up(job.most * kDiscThreads, kSiftThreads);
  gpu::launch(sift, gpu::callers_grid(blocks, kSiftThreads), stream, job, workspace);
}

void keep_frame(const Renewal& job, int multiprocessors, gpu::Workspace workspace, Stream stream) {
  using namespace track_set_kernel;
  const size_t pieces = max(job.shape.bytes() / sizeof(uint4), size_t{job.most});
  const u32 blocks = min(divide_up(pieces, kKeepThreads), size_t{8} * multiprocessors);
  gpu::launch(keep, gpu::callers_grid(blocks, kKeepThreads), stream, job, workspace);
}

}  // namespace pixrush::ops::features
