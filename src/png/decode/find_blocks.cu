// Finds places in a stream from which to decode it. A false one costs only time, and so does one
// that is missed.
#include "png/decode/block_header.cuh"
#include "png/decode/code_tables.cuh"

namespace pixrush::png {
namespace {

constexpr u32 kSearchThreads = 256;
constexpr u32 kCheckThreads = 64;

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

struct Found {
  u32 count;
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
  const u32 late = high >> 8 & ~(~0U << (3 * (low % 16) - 24));  // Those after the twelfth.
  return spaces.of[low >> 4 & kMask] + spaces.of[low >> 16 & kMask] +
             spaces.of[__funnelshift_r(low, high, 28) & kMask] + spaces.of[late & kMask] +
             spaces.of[late >> 12] ==
         128;
}

// One block for each search, with a word at a time for each thread.
__global__ void __launch_bounds__(kSearchThreads) search(Job job) {
  // Half of all plausible places claim to be final, and only one near the end can be.
  constexpr u32 kLongestFinalBlockWords = 48 * 1024 / 4;
  auto& spaces = gpu::shared<SpaceTable>();
  auto& found = gpu::shared<Found>();
  gpu::block_copy(&spaces, &kSpaceTable);
  const gpu::Task task = job[job.searches.tasks][blockIdx.x];
  const Picture& picture = job[job.pictures][task.item];
  Suspects& suspects = job[job.suspects][blockIdx.x];
  if (threadIdx.x == 0) {
    found.count = task.index == 0 ? 1 : 0;
    suspects.bits[0] = kFirstBlockBit;
  }
  __syncthreads();
  const auto suspect = [&](u32 bit) {
    const u32 place = atomicAdd(&found.count, 1U);
    if (place < kMostSuspects) {
      suspects.bits[place] = bit;
    }
  };
  const u32* stream = job[picture.stream];
  const u32 words = picture.end_bit / 32;
  const u32 first = max(task.index * kSearchBits, kBucketBits) / 32;
  const u32 end = min((task.index + 1) * (kSearchBits / 32), words);
  for (u32 i = first + threadIdx.x; i < end; i += kSearchThreads) {
    const u32 word[4] = {stream[i], stream[i + 1], stream[i + 2], stream[i + 3]};
    constexpr u32 kCountBit = 13;
    const u32 from_count[3] = {__funnelshift_r(word[0], word[1], kCountBit),
                               __funnelshift_r(word[1], word[2], kCountBit),
                               __funnelshift_r(word[2], word[3], kCountBit)};
    u32 places = plausible_places(word[0], word[1], i + kLongestFinalBlockWords > words);
    while (places != 0) {
      const u32 place = 31 - __clz(static_cast<int>(places));
      places ^= 1U << place;
      if (is_complete_code(__funnelshift_r(from_count[0], from_count[1], place),
                           __funnelshift_r(from_count[1], from_count[2], place), spaces)) {
        suspect(32 * i + place);
      }
    }
    // A stored block that follows another has a whole byte for its first three bits.
    const u32 lengths[2] = {__funnelshift_r(word[0], word[1], 8), __funnelshift_r(word[1], word[2], 8)};
    const u32 unlike[2] = {lengths[0] ^ __funnelshift_r(lengths[0], lengths[1], 16),
                           lengths[1] ^ lengths[1] >> 16};
    const u32 wrong[2] = {~unlike[0], ~unlike[1]};
    const u32 flaws = wrong[0] | __funnelshift_r(wrong[0], wrong[1], 8) | (word[0] & 0xFEFEFEFE);
    if (((flaws - 0x01010101) & ~flaws & 0x80808080) != 0) {  // Some byte is zero.
      suspect(32 * i + lowest_bit((flaws - 0x01010101) & ~flaws & 0x80808080) - 7);
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    suspects.count = min(found.count, kMostSuspects);
  }
}

__device__ __forceinline__ void list_start(const Job& job, u32 item, u32 bucket) {
  job[job.starts][atomicAdd(&job[job.counters]->starts, 1U)] = {item, bucket};
}

// One block for each search, and a thread for each of its suspects. The first to claim a bucket
// has it.
__global__ void __launch_bounds__(kCheckThreads) check_suspects(Job job) {
  const u32 item = job[job.searches.tasks][blockIdx.x].item;
  const Picture& picture = job[job.pictures][item];
  const Suspects& suspects = job[job.suspects][blockIdx.x];
  for (u32 i = threadIdx.x; i < suspects.count; i += kCheckThreads) {
    const u32 bit = suspects.bits[i];
    const u32 bucket = bit / kBucketBits;
    BlockHeader header{};
    read_block_header(job[picture.stream], bit, picture.end_bit, header);
    Start& start = job[picture.starts][bucket];
    if ((header.is_valid || bit == kFirstBlockBit) && atomicCAS(&start.bit, 0U, bit) == 0) {
      start.header_bit = bit;
      job[picture.headers][bucket] = header;
      list_start(job, item, bucket);
    }
  }
}

// The last bucket before `end` that has a header, for the whole warp. The first always has one.
__device__ __forceinline__ u32 last_header_before(const Start* starts, u32 end) {
  for (;; end -= gpu::kWarpSize) {
    const u32 back = threadIdx.x % gpu::kWarpSize + 1;
    const Start start = back <= end ? starts[end - back] : Start{};
    const u32 headers = __ballot_sync(gpu::kAllLanes, start.bit != 0 && start.bit == start.header_bit);
    if (headers != 0) {
      return end - 1 - lowest_bit(headers);
    }
  }
}

// One block for every few buckets. Where no header is near, it supposes that the last one's block
// goes on, and guesses where a token starts.
__global__ void __launch_bounds__(kChainThreads) split_blocks(Job job) {
  constexpr u32 kClearBucketsAhead = kSplitBuckets / 2;
  constexpr u32 kRunUpBits = 1024;
  const gpu::Task task = job[job.splits.tasks][blockIdx.x];
  const Picture& picture = job[job.pictures][task.item];
  const u32 bucket = (task.index + 1) * kSplitBuckets;
  if (bucket + kClearBucketsAhead > picture.buckets) {
    return;
  }
  Start* starts = job[picture.starts];
  const u32 home = last_header_before(starts, bucket + kClearBucketsAhead);
  const BlockHeader& header = job[picture.headers][home];
  if (home + kSplitBuckets > bucket || !header.is_valid || header.type == BlockType::stored) {
    return;
  }
  auto& tables = gpu::shared<CodeTables>();
  build_tables(header, tables);
  if (threadIdx.x == 0) {
    starts[bucket] = {run_up(tables, job[picture.stream], bucket * kBucketBits, kRunUpBits),
                      starts[home].bit};
    list_start(job, task.item, bucket);
  }
}

}  // namespace

void find_blocks(const Job& job, Stream stream) {
  gpu::launch(search, {job.searches.count, kSearchThreads, 0, gpu::Priority::low}, stream, job);
  gpu::launch(check_suspects, {job.searches.count, kCheckThreads}, stream, job);
  gpu::launch(split_blocks, {job.splits.count, kChainThreads}, stream, job);
}

}  // namespace pixrush::png
