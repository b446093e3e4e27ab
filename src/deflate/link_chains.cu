// Goes from the first chain to those that it leads to, which are the true ones, and judges the
// stream as a whole.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace link_chains_kernel {

// Gives each true chain the counts of those before it, and returns all of them as one.
__device__ __forceinline__ Chain link(Chain* chains, const StreamInfo& info) {
  const u32 lane = threadIdx.x;
  Chain whole{};
  while (whole.next < info.buckets) {
    const u32 first = whole.next;
    constexpr u32 kSectorChains = 32 / sizeof(Chain);
    gpu::prefetch(chains + min(first + gpu::kWarpSize + lane * kSectorChains, info.buckets - 1));
    const Chain own = first + lane < info.buckets ? chains[first + lane] : Chain{};
    while (whole.next - first < gpu::kWarpSize && whole.next < info.buckets) {
      const Chain chain = gpu::shuffle(own, whole.next - first);
      if (first + lane == whole.next) {
        chains[whole.next] = {Chain::kIsLinked, 0, whole.tokens, whole.bytes};
      }
      whole = {chain.next, chain.end_bit, whole.tokens + chain.tokens,
               min(whole.bytes + chain.bytes, info.inflated_bytes + 1)};
    }
  }
  return whole;
}



// RFC 1950: deflate, a window of at most 32 KiB, and no preset dictionary.
__device__ __forceinline__ bool is_zlib_head(const u8* head) {
  return head[0] % 16 == 8 && head[0] / 16 <= 7 && (head[1] & 0x20) == 0 &&
         (head[0] * 256 + head[1]) % 31 == 0;
}

// libpng only warns of what is wrong with spare data, but wants the stream to end.
__device__ __forceinline__ u32 findings_in_stream(Chain whole, const StreamInfo& info,
                                                  u32 end_byte) {
  if (whole.next == Chain::kTooSlow) {
    return Report::kTooSlow;
  }
  const bool ends = whole.next == Chain::kStreamEnds;
  if (whole.next == Chain::kDataEnds || (ends && end_byte > info.end_bit / 8)) {
    return Report::kDataEnds;
  }
  // zlib judges a header only once it has read all of it, and before that it may run out of data.
  constexpr u32 kLongestHeaderBits = 74 + 2 * kMaxCodeLengthBits * kSymbolSlots;
  const bool may_run_out =
      whole.next == Chain::kInvalidHeader && info.end_bit - whole.end_bit < kLongestHeaderBits;
  if (whole.bytes > info.inflated_bytes && !may_run_out) {
    return Report::kTooMuchData;
  }
  if (!ends) {
    return whole.next == Chain::kInvalidCode ? Report::kInvalidCode : Report::kInvalidHeader;
  }
  return whole.bytes < info.inflated_bytes ? Report::kTooLittleData : 0;
}

// One warp for each picture.
__global__ void __launch_bounds__(gpu::kWarpSize) link_streams(Job job) {
  const StreamInfo info = job[job.streams][blockIdx.x];
  const Chain whole = link(job[info.chains], info);
  const u32 end_byte =
      whole.next == Chain::kStreamEnds ? divide_up(whole.end_bit, 8) + kAdlerBytes : ~0U;
  
  if (threadIdx.x != 0) {
    return;
  }
  const u8* stream = reinterpret_cast<const u8*>(job[info.data]);
  const u32 flags = findings_in_stream(whole, info, end_byte) |
              (is_zlib_head(stream) ? 0 : Report::kInvalidZlibHeader);
  Report& report = job[job.reports][blockIdx.x];
  report.flags = flags;
  report.inflated_bytes = whole.bytes;
  report.end_byte = end_byte;
report.has_output = (flags & ~Report::kTooMuchData) == 0;
  if (report.has_output && whole.bytes == info.inflated_bytes) {
    report.adler = big_endian_word(stream + end_byte - kAdlerBytes);
  }
}

}  // namespace link_chains_kernel

void link_chains(const Job& job, Stream stream) {
  using namespace link_chains_kernel;
  gpu::launch(link_streams, {job.stream_count, gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::flate
