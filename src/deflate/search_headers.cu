// Tests every bit of a stream for the start of a block header, as far as that is cheap. About one
// in 8,000 passes. A false suspect costs only time, and so does a header that is missed.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace search_headers_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;
constexpr u32 kWordsEach = sizeof(uint4) / sizeof(u32);
constexpr u32 kTurnWords = kWordsEach * gpu::kWarpSize;
// Twice the plausible places that a turn has on average.
constexpr u32 kQueuePlaces = 512;
// Where a dynamic header counts the lengths of its code length code.
constexpr u32 kCountBit = 13;

// For four lengths of three bits, the share of 128 that their codes take.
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
  u16 places[kWarps][kQueuePlaces];
};

struct Suspects {
  u32 bits[kMaxCandidates];
  u32 count;

  __device__ __forceinline__ void add(u32 bit) {
    if (const u32 place = atomicAdd(&count, 1U); place < kMaxCandidates) {
      bits[place] = bit;
    }
  }
};

// A bit for each of the first word's places at which a dynamic header's first fields are in range.
__device__ __forceinline__ u32 plausible_places(u32 first, u32 second, bool may_be_final) {
  const auto bit = [&](u32 index) { return __funnelshift_r(first, second, index); };
  const u32 is_dynamic = ~bit(1) & bit(2);
  const u32 too_many_literals = bit(4) & bit(5) & bit(6) & bit(7);
  const u32 too_many_distances = bit(9) & bit(10) & bit(11) & bit(12);
  // Thirty distances cannot all have over four bits, and a length of 4 is the twelfth to be sent.
  const u32 has_twelve_lengths = bit(16);
  return is_dynamic & has_twelve_lengths & ~too_many_literals & ~too_many_distances &
         (may_be_final ? ~0U : ~first);
}

// From the 64 bits that begin with the count of the code length code's lengths.
__device__ __forceinline__ bool is_complete_code(u32 low, u32 high, const SpaceTable& spaces) {
  constexpr u32 kMask = sizeof spaces.of - 1;
  const u32 late = gpu::low_bits(high >> 8, 3 * (low % 16) - 24);  // Those after the twelfth.
  return spaces.of[low >> 4 & kMask] + spaces.of[low >> 16 & kMask] +
             spaces.of[__funnelshift_r(low, high, 28) & kMask] + spaces.of[late & kMask] +
             spaces.of[late >> 12] ==
         128;
}

// Looks for a stored block's length and its complement, after each byte of `first`, which is at
// `bit`. An empty block is how zlib flushes, and any block may follow that. Another counts only if
// it may follow a stored one, which leaves it a whole byte for its first three bits.
__device__ __forceinline__ void suspect_stored(u32 first, u32 second, u32 bit, Suspects& candidates) {
  const u32 alike = ~(first ^ __funnelshift_r(first, second, 16));
  const u32 alike_later = ~(second ^ second >> 16);
  const u32 flaws =
      __funnelshift_r(alike, alike_later, 8) | __funnelshift_r(alike, alike_later, 16);
  const u32 flawless = (flaws - 0x01010101) & ~flaws & 0x80808080;  // Exact for the lowest byte.
  if (flawless == 0) {
    return;
  }
  const u32 place = lowest_bit(flawless) - 7;
  const u32 head = __funnelshift_r(first, second, place);
  if ((head & 0xFFFF00) == 0) {
    candidates.add(bit + place + 40);
  } else if (head % 256 < 2) {
    candidates.add(bit + place);
  }
}

// Queues the warp's places, as far as they fit, and returns how many that are. Some lanes have
// several times as many as others.
__device__ __forceinline__ u32 queue_places(const u32 (&places)[kWordsEach], u16* queue) {
  u32 count = 0;
  for (const u32 word : places) {
    count += __popc(word);
  }
  const auto [before, total] = gpu::warp_sum(count);
  const bool fits = before + count <= kQueuePlaces;
  const u32 left_out = __ballot_sync(gpu::kAllLanes, !fits);
  const u32 queued = left_out == 0 ? total : gpu::shuffle(before, lowest_bit(left_out));
  u16* next = queue + before;
#pragma unroll
  for (u32 i = 0; i < kWordsEach; ++i) {
    for (u32 left = fits ? places[i] : 0; left != 0;) {
      const u32 place = 31 - __clz(static_cast<int>(left));
      left = gpu::low_bits(left, place);
      *next++ = 32 * (threadIdx.x % gpu::kWarpSize * kWordsEach + i) + kCountBit + place;
    }
  }
  __syncwarp();
  return queued;
}

// One warp's turn, from word `first` on.
__device__ __forceinline__ void search_turn(const u32* stream, u32 stream_words, u32 first,
                                            u16* queue) {
  // Half of all plausible places claim to be final, and only one near the end can be.
  constexpr u32 kLongestFinalBlockWords = 48 * 1024 / 4;
  auto& candidates = gpu::shared<Suspects>();
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32* turn = stream + first;
  u32 places[kWordsEach] = {};
  if (const u32 own = lane * kWordsEach; first + own < stream_words) {
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(turn) + lane);
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w, __ldg(turn + own + kWordsEach)};
#pragma unroll
    for (u32 i = 0; i < kWordsEach; ++i) {
      places[i] =
          plausible_places(words[i], words[i + 1], first + kLongestFinalBlockWords > stream_words);
      suspect_stored(words[i], words[i + 1], 32 * (first + own + i), candidates);
    }
  }
  const u32 queued = queue_places(places, queue);
#pragma unroll 2
  for (u32 i = lane; i < queued; i += gpu::kWarpSize) {
    const u32 bit = queue[i];
    const u32* at = turn + bit / 32;
    const u32 words[] = {__ldg(at), __ldg(at + 1), __ldg(at + 2)};
    if (is_complete_code(__funnelshift_r(words[0], words[1], bit),
                         __funnelshift_r(words[1], words[2], bit), gpu::shared<SpaceTable>())) {
      candidates.add(32 * first + bit - kCountBit);
    }
  }
  __syncwarp();
}

// One block for each search. The first bucket has the first block.
__global__ void __launch_bounds__(kThreads) search(Job job) {
  gpu::block_copy(&gpu::shared<SpaceTable>(), &kSpaceTable);
  const gpu::Task task = job[job.searches.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  auto& candidates = gpu::shared<Suspects>();
  if (threadIdx.x == 0) {
    candidates.count = task.index == 0 ? 1 : 0;
    candidates.bits[0] = kFirstBlockBit;
  }
  __syncthreads();
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 warp = gpu::own_warp();
  const u32 stream_words = info.end_bit / 32;
  const u32 end = min((task.index + 1) * (kSearchBits / 32), stream_words);
  for (u32 first = max(task.index * kSearchBits, kBucketBits) / 32 + warp * kTurnWords; first < end;
       first += kWarps * kTurnWords) {
    search_turn(job[info.data], stream_words, first, gpu::shared<Queues>().places[warp]);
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
