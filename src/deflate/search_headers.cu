// Tests every bit of a stream for the start of a block header, with the checks that are cheap.
// About one bit in 8,000 passes. A false candidate costs only time, and so does a missed header.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace search_headers_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;
constexpr u32 kWordsPerLane = sizeof(uint4) / sizeof(u32);
constexpr u32 kStepWords = kWordsPerLane * gpu::kWarpSize;
// This is twice the number of plausible positions that a step has on average.
constexpr u32 kQueueEntries = 512;
// The position in a dynamic header of HCLEN, the number of lengths of the code length code.
constexpr u32 kCountBit = 13;

// Maps four code lengths of three bits to the code space that they take, out of 128.
struct alignas(16) SpaceTable {
  u8 of[1 << 12];
};

constexpr SpaceTable make_space_table() {
  SpaceTable table{};
  for (u32 lengths = 1; lengths < sizeof table.of; ++lengths) {
    const u32 space = table.of[lengths / 8] + (lengths % 8 == 0 ? 0 : 128 >> lengths % 8);
    table.of[lengths] = space < 255 ? space : 255;
  }
  return table;
}

__device__ constexpr SpaceTable kSpaceTable = make_space_table();

struct Queues {
  u16 positions[kWarps][kQueueEntries];
};

struct Candidates {
  u32 bits[kMaxCandidates];
  u32 count;

  __device__ __forceinline__ void add(u32 bit) {
    if (const u32 position = atomicAdd(&count, 1U); position < kMaxCandidates) {
      bits[position] = bit;
    }
  }
};

// Returns a mask of the positions in `first` at which a dynamic header's first fields are in range.
__device__ __forceinline__ u32 plausible_positions(u32 first, u32 second, bool may_be_final) {
  const auto bit = [&](u32 index) { return __funnelshift_r(first, second, index); };
  const u32 is_dynamic = ~bit(1) & bit(2);
  const u32 too_many_literals = bit(4) & bit(5) & bit(6) & bit(7);
  const u32 too_many_distances = bit(9) & bit(10) & bit(11) & bit(12);
  // Thirty distances cannot all have over four bits, and a length of 4 is the twelfth to be sent.
  const u32 has_twelve_lengths = bit(16);
  return is_dynamic & has_twelve_lengths & ~too_many_literals & ~too_many_distances &
         (may_be_final ? ~0U : ~first);
}

// Returns whether the code length code is complete, given the 64 bits that begin with HCLEN.
__device__ __forceinline__ bool is_complete_code(u32 low, u32 high, const SpaceTable& spaces) {
  constexpr u32 kMask = sizeof spaces.of - 1;
  // The lengths after the twelfth.
  const u32 late = gpu::low_bits(high >> 8, 3 * (low % 16) - 24);
  return spaces.of[low >> 4 & kMask] + spaces.of[low >> 16 & kMask] +
             spaces.of[__funnelshift_r(low, high, 28) & kMask] + spaces.of[late & kMask] +
             spaces.of[late >> 12] ==
         128;
}

// Looks for a stored block's length and its complement after each byte of `first`, which is at
// `bit`. zlib flushes with an empty stored block, and any block may follow that. A stored block
// with data counts only if it can follow another stored block, which leaves a whole byte for its
// first three bits.
__device__ __forceinline__ void find_stored_candidates(u32 first, u32 second, u32 bit,
                                                       Candidates& candidates) {
  const u32 equal_bits = ~(first ^ __funnelshift_r(first, second, 16));
  const u32 later_equal_bits = ~(second ^ second >> 16);
  const u32 mismatches = __funnelshift_r(equal_bits, later_equal_bits, 8) |
                         __funnelshift_r(equal_bits, later_equal_bits, 16);
  // This test for zero bytes is exact for the lowest of them.
  const u32 zero_bytes = (mismatches - 0x01010101) & ~mismatches & 0x80808080;
  if (zero_bytes == 0) {
    return;
  }
  const u32 position = lowest_bit(zero_bytes) - 7;
  const u32 header = __funnelshift_r(first, second, position);
  if ((header & 0xFFFF00) == 0) {
    candidates.add(bit + position + 40);
  } else if (header % 256 < 2) {
    candidates.add(bit + position);
  }
}

// Queues as many of the warp's positions as fit, and returns their number. The queue balances the
// work, since some lanes have several times as many positions as others.
__device__ __forceinline__ u32 queue_positions(const u32 (&positions)[kWordsPerLane], u16* queue) {
  u32 count = 0;
  for (const u32 word : positions) {
    count += __popc(word);
  }
  const auto [before, total] = gpu::warp_prefix_sum(count);
  const bool fits = before + count <= kQueueEntries;
  const u32 overflowing_lanes = __ballot_sync(gpu::kAllLanes, !fits);
  const u32 queued =
      overflowing_lanes == 0 ? total : gpu::shuffle(before, lowest_bit(overflowing_lanes));
  u16* next = queue + before;
#pragma unroll
  for (u32 i = 0; i < kWordsPerLane; ++i) {
    for (u32 remaining = fits ? positions[i] : 0; remaining != 0;) {
      const u32 position = 31 - __clz(static_cast<int>(remaining));
      remaining = gpu::low_bits(remaining, position);
      *next++ = 32 * (threadIdx.x % gpu::kWarpSize * kWordsPerLane + i) + kCountBit + position;
    }
  }
  __syncwarp();
  return queued;
}

// Searches kStepWords words with one warp, starting at word `first`.
__device__ __forceinline__ void search_step(const u32* stream, u32 stream_words, u32 first,
                                            u16* queue) {
  // Half of all plausible positions have BFINAL set, but only a block near the end can be final.
  constexpr u32 kMaxFinalBlockWords = 48 * 1024 / 4;
  auto& candidates = gpu::shared<Candidates>();
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32* step_words = stream + first;
  u32 positions[kWordsPerLane] = {};
  if (const u32 lane_word = lane * kWordsPerLane; first + lane_word < stream_words) {
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(step_words) + lane);
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w,
                         __ldg(step_words + lane_word + kWordsPerLane)};
#pragma unroll
    for (u32 i = 0; i < kWordsPerLane; ++i) {
      positions[i] =
          plausible_positions(words[i], words[i + 1], first + kMaxFinalBlockWords > stream_words);
      find_stored_candidates(words[i], words[i + 1], 32 * (first + lane_word + i), candidates);
    }
  }
  const u32 queued = queue_positions(positions, queue);
#pragma unroll 2
  for (u32 i = lane; i < queued; i += gpu::kWarpSize) {
    const u32 bit = queue[i];
    const u32* at = step_words + bit / 32;
    const u32 words[] = {__ldg(at), __ldg(at + 1), __ldg(at + 2)};
    if (is_complete_code(__funnelshift_r(words[0], words[1], bit),
                         __funnelshift_r(words[1], words[2], bit), gpu::shared<SpaceTable>())) {
      candidates.add(32 * first + bit - kCountBit);
    }
  }
  __syncwarp();
}

// One block for each kSearchBits. The first bucket is skipped, since the first block starts there.
__global__ void __launch_bounds__(kThreads) search(Job job) {
  gpu::block_copy(&gpu::shared<SpaceTable>(), &kSpaceTable);
  const gpu::Task task = job[job.searches.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  auto& candidates = gpu::shared<Candidates>();
  if (threadIdx.x == 0) {
    candidates.count = task.index == 0 ? 1 : 0;
    candidates.bits[0] = kFirstBlockBit;
  }
  __syncthreads();
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 warp = gpu::uniform_warp_index();
  const u32 stream_words = info.end_bit / 32;
  const u32 end = min((task.index + 1) * (kSearchBits / 32), stream_words);
  for (u32 first = max(task.index * kSearchBits, kBucketBits) / 32 + warp * kStepWords; first < end;
       first += kWarps * kStepWords) {
    search_step(job[info.data], stream_words, first, gpu::shared<Queues>().positions[warp]);
  }
  __syncthreads();
  if (warp == 0) {
    const u32 count = min(candidates.count, kMaxCandidates);
    const u32 first =
        gpu::shuffle(lane == 0 ? atomicAdd(&job[job.counters]->candidates, count) : 0, 0);
    for (u32 i = lane; i < count; i += gpu::kWarpSize) {
      job[job.candidates][first + i] = {task.item, candidates.bits[i]};
    }
  }
}

}  // namespace search_headers_kernel

void search_headers(const Job& job, Stream stream) {
  using namespace search_headers_kernel;
  gpu::launch(search, {job.searches.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::flate
