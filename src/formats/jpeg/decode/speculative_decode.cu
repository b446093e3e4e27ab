// Finds where blocks start, speculatively. A Huffman decoder that starts from a wrong state soon
// synchronises with the true decoder (Weissenberger and Schmidt, arXiv 2111.09219). So each thread
// warms up on the line before its subsequences, and most have the true state when they reach them.
#include "formats/jpeg/decode/stage.cuh"
#include "formats/jpeg/decode/sync_decoder.cuh"

namespace pixrush::jpeg {
namespace speculative_decode_kernel {

constexpr u32 kLineWords = kLineSubsequences * kSubsequenceWords;
constexpr u32 kLanes = kLineWords * sizeof(u32) / sizeof(uint4);

// A thread's current cache line. The size puts neighbouring lanes in different banks.
struct alignas(16) Line {
  // The line's words are at the end, with the next line's first word. The bitmap of block starts is
  // at the start, and so overwrites each subsequence's words once they have been parsed.
  u32 memory[kSubsequenceWords + kLineWords + round_up(kWordsReadAhead, 4)];

  __device__ __forceinline__ u32* words() { return memory + kSubsequenceWords; }
  __device__ __forceinline__ u32* start_bitmap() { return memory; }
};

struct Lines {
  Line of[kSpeculativeThreads];
};

// The lines of a warp's threads lie far apart. If each thread copied its own line, 16 bytes at a
// time, the requests would cost more than the parsing, so kLanes lanes copy each line together.
// Calls move(owner, part) for each 16-byte part of each lane's line.
template <class Move>
__device__ __forceinline__ void for_each_part(Move move) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
  for (u32 owner = 0; owner < gpu::kWarpSize; owner += gpu::kWarpSize / kLanes) {
    move(owner + lane / kLanes, lane % kLanes);
  }
}

template <class T>
__device__ __forceinline__ uint4& part_of(T* memory, u32 part) {
  return reinterpret_cast<uint4*>(memory)[part];
}

// One thread for each run of lines.
__global__ void __launch_bounds__(kSpeculativeThreads)
    decode_speculatively(gpu::DependentLaunch launch, Job job) {
  const gpu::Task task = job[job.speculations.tasks][blockIdx.x];
  launch.wait();
  const Scan scan = job[job.scans][task.item];
  const u32 length = job.tuning.speculation.run_subsequences / kLineSubsequences;
  const u32 line_count = divide_up(scan.subsequence_count(), kLineSubsequences);
  if (task.index * kSpeculativeThreads * length >= line_count) {
    return;
  }
  const SyncTables tables(job, scan);
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  Line* lines = gpu::shared<Lines>().of + (threadIdx.x - lane);
  const u32 warp_start = (task.index * kSpeculativeThreads + threadIdx.x - lane) * length;

  u32 state = SyncState{}.pack();
  for (int step = -1; step < static_cast<int>(length); ++step) {
    // Before the start of the scan, the index wraps to a line that does not exist.
    const auto line_of = [&](u32 owner) { return warp_start + owner * length + step; };
    const u32 own_line = line_of(lane);
    uint4 loaded[kLanes] = {};
    uint4* next = loaded;
    for_each_part([&](u32 owner, u32 part) {
      *next++ = part_of(job[scan.words] + min(line_of(owner), line_count - 1) * kLineWords, part);
    });
    lines[lane].words()[kLineWords] =
        job[scan.words][(min(own_line, line_count - 1) + 1) * kLineWords];
    next = loaded;
    for_each_part([&](u32 owner, u32 part) { part_of(lines[owner].words(), part) = *next++; });
    __syncwarp();

    // The records are shifted through registers. In shared memory they would cost a seventh block.
    Subsequence parsed[kLineSubsequences] = {};
#pragma unroll 1
    for (u32 i = 0; i < kLineSubsequences && own_line < line_count; ++i) {
      const auto parse = [&](const auto& mark) {
        return parse_subsequence(job, scan, tables, own_line * kLineSubsequences + i,
                                 lines[lane].words() + i * kSubsequenceWords, state, mark);
      };
#pragma unroll
      for (u32 k = 1; k < kLineSubsequences; ++k) {
        parsed[k - 1] = parsed[k];
      }
      parsed[kLineSubsequences - 1] =
          step < 0 ? parse(IgnoreStarts{})
                   : parse(MarkStarts(lines[lane].start_bitmap() + i * kSubsequenceWords));
      state = parsed[kLineSubsequences - 1].exit;
    }
    if (step >= 0 && own_line < line_count) {
      uint4 vectors[2];
      static_assert(sizeof vectors == sizeof parsed);
      memcpy(vectors, parsed, sizeof parsed);
      part_of(job[scan.subsequences] + own_line * kLineSubsequences, 0) = vectors[0];
      part_of(job[scan.subsequences] + own_line * kLineSubsequences, 1) = vectors[1];
    }
    __syncwarp();

    for_each_part([&](u32 owner, u32 part) {
      if (step >= 0 && line_of(owner) < line_count) {
        part_of(job[scan.start_bitmap] + line_of(owner) * kLineWords, part) =
            part_of(lines[owner].start_bitmap(), part);
      }
    });
    __syncwarp();
  }
}

}  // namespace speculative_decode_kernel

void speculative_decode(const Job& job, Stream stream) {
  using namespace speculative_decode_kernel;
  launch_stage(
      decode_speculatively,
      {job.speculations.count, kSpeculativeThreads, SyncTables::shared_bytes(job.max_pairs)},
      stream, job);
}

}  // namespace pixrush::jpeg
