// Sorts the candidates that survive the suppression, from the strongest.
#include "gpu/device/dependent_launch.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace sort_kernel {

constexpr u32 kSortThreads = kRunKeys / 2;

struct Run {
  u64 keys[kRunKeys];
};

// A bitonic sort. At distances below the warp size, each warp compares only its own 64 keys.
__device__ __forceinline__ void sort_run(Run& run) {
  for (u32 size = 2; size <= kRunKeys; size *= 2) {
    for (u32 distance = size / 2; distance > 0; distance /= 2) {
      if (distance >= gpu::kWarpSize) {
        __syncthreads();
      } else {
        __syncwarp();
      }
      const u32 first = 2 * threadIdx.x - (threadIdx.x & (distance - 1));
      const u64 a = run.keys[first];
      const u64 b = run.keys[first + distance];
      if ((a < b) == ((first & size) == 0)) {
        run.keys[first] = b;
        run.keys[first + distance] = a;
      }
    }
  }
  __syncthreads();
}

__global__ void __launch_bounds__(kSortThreads)
    sort_runs(gpu::DependentLaunch start, const __grid_constant__ Searches frames, u32 sort_blocks,
              gpu::Workspace workspace) {
  start.wait();
  const Search search = frames.locate(workspace, blockIdx.x / sort_blocks).item;
  const u32 count = workspace[search.counters]->survivors;
  u64* keys = search.key_buffer(0, workspace);
  Run& run = gpu::shared<Run>();
  for (u32 first = blockIdx.x % sort_blocks * kRunKeys; first < count;
       first += sort_blocks * kRunKeys) {
    for (u32 i = threadIdx.x; i < kRunKeys; i += kSortThreads) {
      run.keys[i] = first + i < count ? keys[first + i] : 0;
    }
    __syncthreads();
    sort_run(run);
    for (u32 i = threadIdx.x; i < min(kRunKeys, count - first); i += kSortThreads) {
      keys[first + i] = run.keys[i];
    }
  }
}

// No two keys are equal, so a key's rank is the number of greater keys in the runs that are merged.
__global__ void __launch_bounds__(kSortThreads)
    merge_runs(gpu::DependentLaunch start, const __grid_constant__ Searches frames, u32 sort_blocks,
               u32 merge, u32 run, gpu::Workspace workspace) {
  start.wait();
  const Search search = frames.locate(workspace, blockIdx.x / sort_blocks).item;
  const u32 count = workspace[search.counters]->survivors;
  if (run >= count) {
    return;
  }
  const u64* from = search.key_buffer(merge, workspace);
  for (u32 i = blockIdx.x % sort_blocks * kSortThreads + threadIdx.x; i < count;
       i += sort_blocks * kSortThreads) {
    const u64 key = from[i];
    const u32 first = i & ~(run * kMergeWays - 1);
    u32 greater[kMergeWays] = {};
    for (u32 step = run; step > 0; step /= 2) {
#pragma unroll
      for (u32 way = 0; way < kMergeWays; ++way) {
        const u32 trial = greater[way] + step;
        const u32 probe = first + way * run + trial - 1;
        const u64 other = trial <= run && probe < count ? __ldg(from + probe) : 0;
        greater[way] = other > key ? trial : greater[way];
      }
    }
    u32 rank = first;
#pragma unroll
    for (const u32 in_run : greater) {
      rank += in_run;
    }
    search.key_buffer(merge + 1, workspace)[rank] = key;
  }
}

}  // namespace sort_kernel

void sort_candidates(const SearchLaunch& params, gpu::Workspace workspace, Stream stream) {
  using namespace sort_kernel;
  const gpu::Grid grid =
      gpu::user_stream_grid(params.frames.blocks * params.sort_blocks, kSortThreads);
  gpu::launch_dependent(sort_runs, grid, stream, params.frames, params.sort_blocks, workspace);
  for (u32 merge = 0, run = kRunKeys; merge < params.merges; ++merge, run *= kMergeWays) {
    gpu::launch_dependent(merge_runs, grid, stream, params.frames, params.sort_blocks, merge, run,
                          workspace);
  }
}

}  // namespace pixrush::ops::features
