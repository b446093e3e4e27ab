// Links the first chain to the chains that it leads to, which drops the false starts, and checks
// the stream as a whole.
#include "deflate/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::flate {
namespace link_chains_kernel {

// Gives each linked chain the counts of the chains before it, and returns them all joined as one.
__device__ __forceinline__ Chain link(Chain* chains, const StreamInfo& info) {
  const u32 lane = threadIdx.x;
  Chain joined{};
  while (joined.next < info.buckets) {
    const u32 first = joined.next;
    constexpr u32 kSectorChains = 32 / sizeof(Chain);
    gpu::prefetch(chains + min(first + gpu::kWarpSize + lane * kSectorChains, info.buckets - 1));
    const Chain lane_chain = first + lane < info.buckets ? chains[first + lane] : Chain{};
    while (joined.next - first < gpu::kWarpSize && joined.next < info.buckets) {
      const Chain chain = gpu::shuffle(lane_chain, joined.next - first);
      if (first + lane == joined.next) {
        chains[joined.next] = {Chain::kIsLinked, 0, joined.tokens, joined.bytes};
      }
      joined = {chain.next, chain.end_bit, joined.tokens + chain.tokens,
                min(joined.bytes + chain.bytes, info.inflated_bytes + 1)};
    }
  }
  return joined;
}

// RFC 1950 requires deflate and a window of at most 32 KiB. A preset dictionary is not supported.
__device__ __forceinline__ bool is_valid_zlib_header(const u8* header) {
  return header[0] % 16 == 8 && header[0] / 16 <= 7 && (header[1] & 0x20) == 0 &&
         (header[0] * 256 + header[1]) % 31 == 0;
}

// Errors after the expected bytes only give kTooMuchData, but the data must not be truncated. These
// are libpng's rules.
__device__ __forceinline__ u32 stream_flags(Chain joined, const StreamInfo& info, u32 end_byte) {
  if (joined.next == Chain::kTooSlow) {
    return Report::kTooSlow;
  }
  const bool ends = joined.next == Chain::kStreamEnds;
  if (joined.next == Chain::kDataEnds || (ends && end_byte > info.end_bit / 8)) {
    return Report::kDataEnds;
  }
  // zlib checks a header only once it has read all of it, and it may run out of data before that.
  constexpr u32 kMaxHeaderBits = 74 + 2 * kMaxCodeLengthBits * kSymbolSlots;
  const bool may_run_out =
      joined.next == Chain::kInvalidHeader && info.end_bit - joined.end_bit < kMaxHeaderBits;
  if (joined.bytes > info.inflated_bytes && !may_run_out) {
    return Report::kTooMuchData;
  }
  if (!ends) {
    return joined.next == Chain::kInvalidCode ? Report::kInvalidCode : Report::kInvalidHeader;
  }
  return joined.bytes < info.inflated_bytes ? Report::kTooLittleData : 0;
}

// One warp for each stream.
__global__ void __launch_bounds__(gpu::kWarpSize) link_streams(Job job) {
  const StreamInfo info = job[job.streams][blockIdx.x];
  const Chain joined = link(job[info.chains], info);
  const u32 end_byte =
      joined.next == Chain::kStreamEnds ? divide_up(joined.end_bit, 8) + kAdlerBytes : ~0U;

  if (threadIdx.x != 0) {
    return;
  }
  const u8* stream = reinterpret_cast<const u8*>(job[info.data]);
  const u32 flags = stream_flags(joined, info, end_byte) |
                    (is_valid_zlib_header(stream) ? 0 : Report::kInvalidZlibHeader);
  Report& report = job[job.reports][blockIdx.x];
  report.flags = flags;
  report.inflated_bytes = joined.bytes;
  report.end_byte = end_byte;
  report.has_output = (flags & ~Report::kTooMuchData) == 0;
  if (report.has_output && joined.bytes == info.inflated_bytes) {
    report.adler = big_endian_word(stream + end_byte - kAdlerBytes);
  }
}

}  // namespace link_chains_kernel

void link_chains(const Job& job, Stream stream) {
  using namespace link_chains_kernel;
  gpu::launch(link_streams, {job.stream_count, gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::flate
