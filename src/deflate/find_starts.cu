// Turns the candidates that are valid headers into starts, and adds more starts within long blocks.
#include "deflate/block_header.cuh"
#include "deflate/code_tables.cuh"

namespace pixrush::flate {
namespace find_starts_kernel {

constexpr u32 kCheckThreads = 64;

struct CodeLengthTables {
  CodeLengthTable of[kCheckThreads];
};

__device__ __forceinline__ void append_start(const Job& job, u32 item, u32 bucket) {
  job[job.starts][atomicAdd(&job[job.counters]->starts, 1U)] = {item, bucket};
}

// Every few megabytes, some bytes look like a stored header. Such a start would keep the rest of a
// long block from being split, so a stored header counts only if another stored header follows.
__device__ __forceinline__ bool is_plausible(const BlockHeader& header, const u32* stream,
                                             u32 end_bit) {
  if (!header.is_valid || header.type != BlockType::stored) {
    return header.is_valid;
  }
  const u32 next_bit = header.data_bit + 8 * header.stored_bytes;
  if (next_bit >= end_bit) {
    return false;
  }
  BitReader reader(stream, next_bit);
  const u32 first_byte = reader.take(8);
  const u32 bytes = reader.take(16);
  return first_byte < 2 && (bytes ^ reader.take(16)) == kMaxStoredBytes;
}

// One thread for each candidate. The first valid candidate to reach a bucket becomes its start.
__global__ void __launch_bounds__(kCheckThreads) read_candidates(Job job) {
  const u32 count = job[job.counters]->candidates;
  for (u32 i = blockIdx.x * kCheckThreads + threadIdx.x; i < count;
       i += gridDim.x * kCheckThreads) {
    const auto [item, bit] = job[job.candidates][i];
    const StreamInfo& info = job[job.streams][item];
    const u32 bucket = bit / kBucketBits;
    BlockHeader header{};
    read_block_header(job[info.data], bit, info.end_bit,
                      gpu::shared<CodeLengthTables>().of[threadIdx.x], header);
    Start& start = job[info.starts][bucket];
    if ((bit == kFirstBlockBit || is_plausible(header, job[info.data], info.end_bit)) &&
        atomicCAS(&start.bit, 0U, bit) == 0) {
      start.header_bit = bit;
      job[info.headers][bucket] = header;
      append_start(job, item, bucket);
    }
  }
}

// Returns the last bucket before `end` that has a header. The first bucket always has one. The
// whole warp calls this function.
__device__ __forceinline__ u32 last_header_before(const Start* starts, u32 end) {
  for (;; end -= gpu::kWarpSize) {
    const u32 back = threadIdx.x % gpu::kWarpSize + 1;
    const Start start = back <= end ? starts[end - back] : Start{};
    const u32 headers =
        __ballot_sync(gpu::kAllLanes, start.bit != 0 && start.bit == start.header_bit);
    if (headers != 0) {
      return end - 1 - lowest_bit(headers);
    }
  }
}

// One block for every kSplitBuckets. Where no header is near, it assumes that the deflate block of
// the last header continues, and guesses where a token starts.
__global__ void __launch_bounds__(kChainThreads) split_blocks(Job job) {
  constexpr u32 kClearBucketsAhead = kSplitBuckets / 2;
  constexpr u32 kOverlapBits = 1024;
  const gpu::Task task = job[job.splits.tasks][blockIdx.x];
  const StreamInfo& info = job[job.streams][task.item];
  const u32 bucket = (task.index + 1) * kSplitBuckets;
  if (bucket + kClearBucketsAhead > info.buckets) {
    return;
  }
  Start* starts = job[info.starts];
  const u32 header_bucket = last_header_before(starts, bucket + kClearBucketsAhead);
  const BlockHeader& header = job[info.headers][header_bucket];
  if (header_bucket + kSplitBuckets > bucket || !header.is_valid ||
      header.type == BlockType::stored) {
    return;
  }
  auto& tables = gpu::shared<CodeTables>();
  build_tables(header, tables);
  if (threadIdx.x == 0) {
    starts[bucket] = {guess_token_start(tables, job[info.data], bucket * kBucketBits, kOverlapBits),
                      starts[header_bucket].bit};
    append_start(job, task.item, bucket);
  }
}

}  // namespace find_starts_kernel

void find_starts(const Job& job, Stream stream) {
  using namespace find_starts_kernel;
  constexpr u32 kTypicalCandidates = 24;  // The number in one search.
  gpu::launch(read_candidates,
              {divide_up(kTypicalCandidates * job.searches.count, kCheckThreads), kCheckThreads},
              stream, job);
  gpu::launch(split_blocks, {job.splits.count, kChainThreads}, stream, job);
}

}  // namespace pixrush::flate
