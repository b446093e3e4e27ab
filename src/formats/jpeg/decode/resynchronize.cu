// Corrects the wrong speculations, and then numbers the blocks.
//
// The first subsequence's entry state is true. So all states are true once each subsequence's entry
// equals the previous subsequence's exit. Where they differ, a task parses on from that exit until
// it reaches a recorded state.
//
// In a flat or regularly patterned area that would never happen, because periodic bits keep a wrong
// phase for ever. But there the state is periodic too, so it is extrapolated to the whole area at
// once.
#include "formats/jpeg/decode/exhaustive_sync.cuh"
#include "formats/jpeg/decode/period.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/stage.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {
namespace resynchronize_kernel {

constexpr u32 kThreads = 512;
// Most tasks finish in this many rounds. Only later rounds test for periodic data.
constexpr u32 kRoundsBeforePeriodTest = 8;
// A photograph needs under half as many passes. After these, and twice as many each time,
// propagation pauses to look for another period.
constexpr int kPassesBeforePause = 256;
// A crafted file never synchronises. A pass of the thread block over its tasks takes 2 to 6
// microseconds. Noisy images need more passes, so the budget grows with the data.
constexpr u32 kMinPassBudget = 1 << 14;
constexpr u32 kSubsequencesPerPass = 4;
// Where ExhaustiveSync applies and takes under a second, it runs once propagation has used a
// fraction of that time.
constexpr u32 kMaxExhaustiveSubsequences = 1 << 16;
constexpr u32 kMinPassesBeforeExhaustive = 64;

struct Queues {
  // Three rotating counters let a round read one, fill the next and clear the third, with one
  // barrier.
  u32 sizes[3];
  // The first entries of each queue. They are in shared memory because the last few tasks run for
  // many rounds, and each round waits for the slowest.
  ResyncTask fronts[2][kThreads];
  u32 first_wrong;
  u32 period;
};

// A launch fails above 48 KB. The extra 256 bytes are for the block-wide prefix scans.
static_assert(SyncTables::shared_bytes(kMaxComponents) + sizeof(ThreadWords<kThreads>) +
                  sizeof(Queues) + 256 <=
              48 << 10);

// Numbers the threads so that the first few tasks go to warps on different schedulers.
__device__ __forceinline__ u32 first_task_of_thread() {
  constexpr u32 kSchedulers = 4;
  constexpr u32 kGroup = kSchedulers * gpu::kWarpSize;
  return threadIdx.x / kGroup * kGroup + threadIdx.x % gpu::kWarpSize * kSchedulers +
         threadIdx.x / gpu::kWarpSize % kSchedulers;
}

class Resynchronizer {
 public:
  __device__ Resynchronizer(const Job& job, const Scan& scan)
      : job_(job),
        scan_(scan),
        parser_(job, scan, gpu::shared<ThreadWords<kThreads>>()),
        subsequences_(job[scan.subsequences]),
        count_(scan.subsequence_count()),
        passes_left_(static_cast<int>(kMinPassBudget + count_ / kSubsequencesPerPass)) {
    if (threadIdx.x < 3) {
      gpu::shared<Queues>().sizes[threadIdx.x] = 0;
    }
    __syncthreads();
  }

  // Returns false if the budget of passes runs out.
  __device__ bool run() {
    const ExhaustiveSync<kThreads> exhaustive(scan_, parser_);
    const bool has_fallback =
        scan_.band.last == 0 && exhaustive.subsequences_per_thread() <= kMaxExhaustiveSubsequences;
    if (has_fallback) {
      passes_left_ =
          static_cast<int>(kMinPassesBeforeExhaustive + exhaustive.subsequences_per_thread() / 2);
    }
    if (propagate_all()) {
      return true;
    }
    if (has_fallback) {
      __syncthreads();
      exhaustive.run(reinterpret_cast<u32*>(gpu::shared<Queues>().fronts));
    }
    return has_fallback;
  }

 private:
  __device__ bool propagate_all() {
    push_thread_boundaries();
    for (bool extrapolated = false; passes_left_ > 0; extrapolated = true) {
      const bool any_task = next_round() > 0;
      if (!any_task || (propagate() && !extrapolated)) {
        return true;
      }
      choose_period();
      push_all_wrong();
    }
    return false;
  }

  [[nodiscard]] __device__ ResyncTask& slot(u32 round, u32 at) const {
    return at < kThreads ? gpu::shared<Queues>().fronts[round % 2][at]
                         : job_[scan_.resync_queues][round % 2 * count_ + at];
  }

  __device__ void push(u32 subsequence, u32 entry) {
    const u32 at = atomicAdd(&gpu::shared<Queues>().sizes[(round_ + 1) % 3], 1U);
    slot(round_ + 1, at) = {subsequence, entry};
  }

  // Makes the pushed tasks the current tasks, and returns their number.
  __device__ u32 next_round() {
    u32* sizes = gpu::shared<Queues>().sizes;
    if (threadIdx.x == 0) {
      sizes[(round_ + 2) % 3] = 0;
    }
    __syncthreads();
    ++round_;
    task_count_ = sizes[round_ % 3];
    return task_count_;
  }

  [[nodiscard]] __device__ bool is_wrong(u32 subsequence) const {
    return subsequence > 0 &&
           subsequences_[subsequence].entry != subsequences_[subsequence - 1].exit;
  }

  __device__ void push_thread_boundaries() {
    const u32 stride = job_.tuning.speculation.run_subsequences;
    for (u32 subsequence = threadIdx.x * stride; subsequence < count_;
         subsequence += kThreads * stride) {
      if (is_wrong(subsequence)) {
        push(subsequence, subsequences_[subsequence - 1].exit);
      }
    }
  }

  // All tasks advance one subsequence in each round, so no two are ever on the same subsequence.
  // Returns whether they all finished, rather than reaching a periodic area or a pause.
  __device__ bool propagate() {
    bool paused = false;
    const int pause_at = max(passes_left_ - passes_before_pause_, 0);
    for (u32 age = 0; task_count_ > 0; ++age, next_round()) {
      if (passes_left_ <= pause_at && (age > kRoundsBeforePeriodTest || passes_left_ <= 0)) {
        passes_before_pause_ *= 2;
        paused = true;
        break;
      }
      if (age == kRoundsBeforePeriodTest && period_ == 0) {
        period_ = flat_period(job_, scan_);
      }
      passes_left_ -= static_cast<int>(divide_up(task_count_, kThreads));
      for (u32 i = first_task_of_thread(); i < task_count_; i += kThreads) {
        const ResyncTask task = slot(round_, i);
        if (age >= kRoundsBeforePeriodTest && is_periodic(task.subsequence)) {
          paused = true;
        } else {
          advance(task);
        }
      }
    }
    return __syncthreads_or(paused) == 0;
  }

  __device__ void advance(ResyncTask task) {
    gpu::prefetch(job_[scan_.words] + task.subsequence * kSubsequenceWords);
    const Subsequence recorded = subsequences_[task.subsequence];
    if (recorded.entry == task.entry) {
      return;
    }
    gpu::prefetch(subsequences_ + task.subsequence + 1);
    const u32 exit = parser_.record(task.subsequence, task.entry);
    if (exit != recorded.exit && task.subsequence + 1 < count_) {
      push(task.subsequence + 1, exit);
    }
  }

  [[nodiscard]] __device__ bool is_periodic(u32 subsequence) const {
    return repeats(job_, scan_, subsequence * kSubsequenceBits, kSubsequenceBits, period_) &&
           (scan_.segments == 1 || job_[scan_.restart_masks][subsequence] == 0);
  }

  // Chooses the period of the pattern at the first wrong subsequence, if there is a pattern, and
  // otherwise the period of a flat area.
  __device__ void choose_period() {
    auto& queues = gpu::shared<Queues>();
    if (threadIdx.x == 0) {
      queues.first_wrong = count_;
    }
    __syncthreads();
    u32 subsequence = threadIdx.x;
    while (subsequence < count_ && !is_wrong(subsequence)) {
      subsequence += kThreads;
    }
    atomicMin(&queues.first_wrong, subsequence);
    __syncthreads();
    if (threadIdx.x == 0) {
      const u32 pattern = pattern_period(job_, scan_, queues.first_wrong * kSubsequenceBits);
      queues.period = pattern > 0 ? pattern : flat_period(job_, scan_);
    }
    __syncthreads();
    period_ = queues.period;
  }

  // Returns the entry state of `subsequence`, assuming that the state in which `anchor` should be
  // entered recurs with the period.
  [[nodiscard]] __device__ u32 shifted_entry(u32 anchor, u32 subsequence) const {
    SyncState state = SyncState::unpack(subsequences_[anchor - 1].exit);
    const u32 anchor_bit = anchor * kSubsequenceBits + state.bit;
    const u32 bit =
        subsequence * kSubsequenceBits - (subsequence * kSubsequenceBits - anchor_bit) % period_;
    state.bit = bit % kSubsequenceBits;
    u32 entry = state.pack();
    for (u32 earlier = bit / kSubsequenceBits; earlier < subsequence; ++earlier) {
      entry = parser_.exit_of(earlier, entry);
    }
    return entry;
  }

  // Queues every wrong subsequence. In a periodic area, the entry states are extrapolated from the
  // first wrong subsequence, the anchor. Those states are speculative, and the next call checks
  // them.
  __device__ void push_all_wrong() {
    constexpr u32 kAreaEnds = 1U << 31;
    constexpr u32 kNoAnchor = kAreaEnds - 1;
    const auto first_anchor = [](u32 earlier, u32 later) {
      return (later & kAreaEnds) != 0 ? later
                                      : (earlier & kAreaEnds) | min(earlier & kNoAnchor, later);
    };
    passes_left_ -=
        static_cast<int>(divide_up(count_, kThreads) * divide_up(period_, kSubsequenceBits));
    u32 carry = kNoAnchor;
    for (u32 first = 0; first < count_; first += kThreads) {
      const u32 subsequence = first + threadIdx.x;
      const bool wrong = subsequence < count_ && is_wrong(subsequence);
      const bool periodic = subsequence < count_ && is_periodic(subsequence);
      const u32 candidate = wrong ? subsequence : kNoAnchor;
      const auto scanned = gpu::block_scan<kThreads>(periodic ? candidate : kAreaEnds | kNoAnchor,
                                                     kNoAnchor, first_anchor);
      const u32 anchor = first_anchor(carry, scanned.before) & kNoAnchor;
      carry = first_anchor(carry, scanned.total);
      if (periodic && anchor != kNoAnchor) {
        push(subsequence, shifted_entry(anchor, subsequence));
      } else if (wrong) {
        push(subsequence, subsequences_[subsequence - 1].exit);
      }
    }
  }

  const Job& job_;
  const Scan& scan_;
  SubsequenceParser parser_;
  Subsequence* subsequences_;
  u32 count_;
  int passes_left_;
  int passes_before_pause_ = kPassesBeforePause;
  u32 round_ = 0;
  u32 task_count_ = 0;
  u32 period_ = 0;
};

// Turns the subsequences' block counts into exclusive prefix sums, fills the seek index, and
// returns the total.
__device__ u32 number_blocks(Subsequence* subsequences, u32 count, u32* seek_index) {
  constexpr u32 kItemsPerThread = 4;
  u32 carry = 0;
  for (u32 base = 0; base < count; base += kThreads * kItemsPerThread) {
    const u32 first = base + threadIdx.x * kItemsPerThread;
    u32 blocks[kItemsPerThread];
    u32 sum = 0;
#pragma unroll
    for (u32 i = 0; i < kItemsPerThread; ++i) {
      blocks[i] = first + i < count ? subsequences[first + i].blocks : 0;
      sum += blocks[i];
    }
    const gpu::PrefixScan<u32> scanned = gpu::block_prefix_sum<kThreads>(sum);
    u32 before = carry + scanned.before;
#pragma unroll
    for (u32 i = 0; i < kItemsPerThread && first + i < count; ++i) {
      subsequences[first + i].blocks = before;
#pragma unroll 1
      for (u32 entry = divide_up(before, kSeekIndexBlocks);
           entry * kSeekIndexBlocks < before + blocks[i]; ++entry) {
        seek_index[entry] = first + i;
      }
      before += blocks[i];
    }
    carry += scanned.total;
  }
  if (threadIdx.x == 0) {
    seek_index[divide_up(carry, kSeekIndexBlocks)] = count - 1;
  }
  return carry;
}

// One thread block for each scan.
__global__ void __launch_bounds__(kThreads)
    resynchronize_scans(gpu::DependentLaunch launch, Job job) {
  launch.wait();
  const Scan scan = job[job.scans][blockIdx.x];
  if (!self_synchronizes(scan.coding)) {
    return;
  }
  const bool synchronized = Resynchronizer(job, scan).run();
  const u32 block_starts =
      synchronized
          ? number_blocks(job[scan.subsequences], scan.subsequence_count(), job[scan.seek_index])
          : 0;
  if (threadIdx.x == 0) {
    job[job.scans][blockIdx.x].block_starts = block_starts;
    if (!synchronized) {
      report(job, scan, Report::kTooSlow);
    }
  }
}

}  // namespace resynchronize_kernel

void resynchronize(const Job& job, Stream stream) {
  using namespace resynchronize_kernel;
  launch_stage(resynchronize_scans,
               {job.scan_count, kThreads, SyncTables::shared_bytes(job.max_pairs)}, stream, job);
}

}  // namespace pixrush::jpeg
