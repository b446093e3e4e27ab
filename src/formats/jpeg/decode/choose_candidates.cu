// Picks each run's true state from its candidates, and finds where the run's blocks start.
//
// A candidate whose thread gave up links to slot 0. The choice after it is then a guess, which
// resynchronize() corrects.
#include "formats/jpeg/decode/stage.cuh"
#include "formats/jpeg/decode/subsequence_parser.cuh"

namespace pixrush::jpeg {
namespace choose_candidates_kernel {

static_assert(Candidates::kSlots == gpu::kWarpSize);

// Returns the true slot of a run after the first. All paths soon join, so the warp looks back until
// it reaches a run whose candidates all lead to the same slot. Each lane follows one slot.
__device__ __forceinline__ u32 true_slot(const Candidates* candidates, u32 run) {
  constexpr u32 kRunsPerStep = 16;
  // The paths of periodic data never join.
  constexpr u32 kMaxRuns = 256;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u32 reached = lane;
  for (u32 from = run; from > 1 && run - from < kMaxRuns;) {
    const u32 steps = min(from - 1, kRunsPerStep);
    const u32 count = candidates[from - steps].count;
    u32 links[kRunsPerStep];
#pragma unroll
    for (u32 i = 0; i < kRunsPerStep; ++i) {
      links[i] = i < steps ? candidates[from - 1 - i].links[lane] : lane;
    }
#pragma unroll
    for (const u32 link : links) {
      reached = gpu::shuffle(reached, link);
    }
    from -= steps;
    const bool differs = reached != gpu::shuffle(reached, 0);
    if (__ballot_sync(gpu::kAllLanes, differs && lane < count) == 0) {
      break;
    }
  }
  return gpu::shuffle(reached, 0);
}

// Returns the true slot of the lane's run. The warp's runs start at `first`.
__device__ __forceinline__ u32 slot_of_lane(const Candidates* candidates, u32 first, u32 runs) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u32 links[gpu::kWarpSize];
#pragma unroll
  for (u32 i = 0; i < gpu::kWarpSize; ++i) {
    links[i] = candidates[min(first + i, runs - 1)].links[lane];
  }
  u32 slot = true_slot(candidates, first);
  u32 own = 0;
#pragma unroll
  for (u32 i = 0; i < gpu::kWarpSize; ++i) {
    own = i == lane ? slot : own;
    slot = gpu::shuffle(links[i], slot);
  }
  return own;
}

// One thread for each run. The first run has no candidates, so its slot 0 reads as the state at
// the start of a scan. It links to slot 0 of the second run, where all candidates are true.
__global__ void __launch_bounds__(kSpeculativeThreads)
    parse_true_paths(gpu::DependentLaunch launch, Job job) {
  const gpu::Task task = job[job.choices.tasks][blockIdx.x];
  launch.wait();
  const Scan scan = job[job.scans][task.item];
  const u32 length = job.tuning.speculation.run_subsequences;
  const u32 runs = divide_up(scan.subsequence_count(), length);
  const u32 run = task.index * kSpeculativeThreads + threadIdx.x;
  const u32 first = run - threadIdx.x % gpu::kWarpSize;
  if (run < runs) {
    gpu::prefetch(job[scan.words] + run * length * kSubsequenceWords);
    gpu::prefetch(job[scan.candidates][run].entries);
  }
  const SubsequenceParser parser(job, scan, gpu::shared<ThreadWords<kSpeculativeThreads>>());
  if (first >= runs) {
    return;
  }
  const u32 slot = slot_of_lane(job[scan.candidates], first, runs);
  if (run >= runs) {
    return;
  }
  u32 state = job[scan.candidates][run].entries[slot] & ~Candidates::kIsSet;
#pragma unroll 1
  for (u32 subsequence = run * length; subsequence < (run + 1) * length; ++subsequence) {
    state = parser.record(subsequence, state);
  }
}

}  // namespace choose_candidates_kernel

void choose_candidates(const Job& job, Stream stream) {
  using namespace choose_candidates_kernel;
  launch_stage(parse_true_paths,
               {job.choices.count, kSpeculativeThreads, SyncTables::shared_bytes(job.max_pairs)},
               stream, job);
}

}  // namespace pixrush::jpeg
