// Finds the states in which the true decoder may enter each run of subsequences. This stage and the
// next take the place of speculative decoding in a small batch, where the latency counts and
// threads are free.
//
// A decoder that starts in the wrong block of an MCU takes some hundred bytes to join the true one.
// At a high quality, where most blocks have no EOB, it may take kilobytes. So several threads start
// in each run, from different guesses, and each run keeps all the states in which threads have
// entered it. A thread ends as soon as it enters a run in one of those states, and links its last
// candidate to that one. The first run's threads start from the true state, so the links that
// follow from there are the true path.
#include "formats/jpeg/decode/period.cuh"
#include "formats/jpeg/decode/stage.cuh"
#include "formats/jpeg/decode/subsequence_parser.cuh"

namespace pixrush::jpeg {
namespace find_candidates_kernel {

// A thread gives up after this many subsequences, and leaves the rest to resynchronize().
constexpr u32 kMaxSubsequences = 96;
// In a flat area, threads may never join. After this many runs, a thread gives up in one.
constexpr u32 kRunsBeforeFlatTest = 3;

__device__ __forceinline__ u32 guess_state(const Scan& scan, u32 guess, u32 guesses) {
  constexpr u32 kBitsBetweenGuesses = 5;  // This tells apart the guesses of the same block.
  return SyncState{guess * kBitsBetweenGuesses, 0, guess * scan.cycle / guesses}.pack();
}

// Returns the slot that has the entry, or kSlots. Other threads are adding entries. If this misses
// one of those, its caller only does some work twice.
__device__ __forceinline__ u32 slot_of(const Candidates& candidates, u32 entry) {
  constexpr u32 kPerVector = sizeof(uint4) / sizeof(u16);
  u32 found = Candidates::kSlots;
#pragma unroll
  for (u32 first = 0; first < Candidates::kSlots; first += kPerVector) {
    const uint4 vector = __ldcg(reinterpret_cast<const uint4*>(candidates.entries + first));
    const u32 pairs[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (u32 i = 0; i < kPerVector; ++i) {
      found = (pairs[i / 2] >> 16 * (i % 2) & 0xFFFF) == entry ? first + i : found;
    }
  }
  return found;
}

// One thread's way through the runs.
class Path {
 public:
  __device__ __forceinline__ Path(const Job& job, const Scan& scan, u32 thread)
      : job_(job),
        scan_(scan),
        parser_(job, scan, gpu::shared<ThreadWords<kSpeculativeThreads>>()),
        length_(job.tuning.speculation.run_subsequences),
        run_(thread / job.tuning.speculation.guesses),
        state_(run_ == 0 ? SyncState{}.pack()
                         : guess_state(scan, thread % job.tuning.speculation.guesses,
                                       job.tuning.speculation.guesses)) {}

  // Parses one run, and returns whether the path goes on. `age` counts the earlier calls.
  __device__ __forceinline__ bool advance(u32 age) {
    const u32 first = run_++ * length_;
    if (first + length_ >= scan_.subsequence_count() || age * length_ >= kMaxSubsequences ||
        (age >= kRunsBeforeFlatTest && is_flat(first))) {
      return false;
    }
#pragma unroll 1
    for (u32 i = 0; i < length_; ++i) {
      state_ = parser_.exit_of(first + i, state_);
    }
    return enter(job_[scan_.candidates][run_]);
  }

 private:
  __device__ __forceinline__ bool is_flat(u32 subsequence) {
    flat_period_ = flat_period_ > 0 ? flat_period_ : flat_period(job_, scan_);
    return repeats(job_, scan_, subsequence * kSubsequenceBits, kSubsequenceBits, flat_period_);
  }

  // Returns whether the state has become a new candidate. A path's first state is seldom known.
  __device__ __forceinline__ bool enter(Candidates& candidates) {
    const u32 entry = state_ | Candidates::kIsSet;
    const u32 known = link_ == nullptr ? Candidates::kSlots : slot_of(candidates, entry);
    const u32 slot = known < Candidates::kSlots ? known : atomicAdd(&candidates.count, 1U);
    if (slot >= Candidates::kSlots) {
      return false;
    }
    if (link_ != nullptr) {
      *link_ = static_cast<u8>(slot);
    }
    if (slot != known) {
      candidates.entries[slot] = static_cast<u16>(entry);
      link_ = candidates.links + slot;
    }
    return slot != known;
  }

  const Job& job_;
  const Scan& scan_;
  SubsequenceParser parser_;
  u32 length_;
  u32 run_;
  u32 state_;
  u32 flat_period_ = 0;
  u8* link_ = nullptr;  // The link of the path's last candidate.
};

// One thread for each guess of each run.
__global__ void __launch_bounds__(kSpeculativeThreads)
    follow_guesses(gpu::DependentLaunch launch, Job job) {
  const gpu::Task task = job[job.guesses.tasks][blockIdx.x];
  launch.wait();
  const Scan scan = job[job.scans][task.item];
  Path path(job, scan, task.index * kSpeculativeThreads + threadIdx.x);
  bool goes_on = true;
  for (u32 age = 0; __ballot_sync(gpu::kAllLanes, goes_on) != 0; ++age) {
    goes_on = goes_on && path.advance(age);
  }
}

}  // namespace find_candidates_kernel

void find_candidates(const Job& job, Stream stream) {
  using namespace find_candidates_kernel;
  launch_stage(follow_guesses,
               {job.guesses.count, kSpeculativeThreads, SyncTables::shared_bytes(job.max_pairs)},
               stream, job);
}

}  // namespace pixrush::jpeg
