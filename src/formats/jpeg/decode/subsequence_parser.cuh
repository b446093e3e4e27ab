// Lets each thread of a block parse any subsequence of a scan.
#pragma once

#include "formats/jpeg/decode/sync_decoder.cuh"

namespace pixrush::jpeg {

// The odd size of a thread's words puts neighbouring lanes in different banks.
template <u32 kThreads>
struct ThreadWords {
  u32 of[kThreads][(kSubsequenceWords + kWordsReadAhead) | 1];
};

// All states here are packed.
class SubsequenceParser {
 public:
  // All threads of the block construct their parsers together. `words` is in shared memory.
  template <u32 kThreads>
  __device__ __forceinline__ SubsequenceParser(const Job& job, const Scan& scan,
                                               ThreadWords<kThreads>& words)
      : job_(job), scan_(scan), tables_(job, scan), words_(words.of[threadIdx.x]) {}

  // Returns the state after the subsequence, and records nothing.
  [[nodiscard]] __device__ __forceinline__ u32 exit_of(u32 subsequence, u32 entry) const {
    load(subsequence);
    return parse_subsequence(job_, scan_, tables_, subsequence, words_, entry, IgnoreStarts{}).exit;
  }

  // Records the subsequence's states and block starts, and returns the state after it.
  [[nodiscard]] __device__ __forceinline__ u32 record(u32 subsequence, u32 entry) const {
    load(subsequence);
    const MarkStarts mark(job_[scan_.start_bitmap] + subsequence * kSubsequenceWords);
    const Subsequence parsed =
        parse_subsequence(job_, scan_, tables_, subsequence, words_, entry, mark);
    job_[scan_.subsequences][subsequence] = parsed;
    return parsed.exit;
  }

 private:
  // The subsequence's last symbol may reach into the next word.
  __device__ __forceinline__ void load(u32 subsequence) const {
    const u32* from = job_[scan_.words] + subsequence * kSubsequenceWords;
    const uint4 low = reinterpret_cast<const uint4*>(from)[0];
    const uint4 high = reinterpret_cast<const uint4*>(from)[1];
    const u32 loaded[] = {
        low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w, from[kSubsequenceWords]};
    gpu::prefetch(from + 2 * kSubsequenceWords);
#pragma unroll
    for (u32 i = 0; i <= kSubsequenceWords; ++i) {
      words_[i] = loaded[i];
    }
  }

  const Job& job_;
  const Scan& scan_;
  SyncTables tables_;
  u32* words_;
};

}  // namespace pixrush::jpeg
