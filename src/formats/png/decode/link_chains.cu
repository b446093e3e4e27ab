// Goes from the first chain to those that it leads to, which are the true ones, and judges the
// stream as a whole.
#include "formats/png/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {
namespace link_chains_kernel {

// Gives each true chain the counts of those before it, and returns all of them as one.
__device__ __forceinline__ Chain link(Chain* chains, const Picture& picture) {
  const u32 lane = threadIdx.x;
  Chain whole{};
  while (whole.next < picture.buckets) {
    const u32 first = whole.next;
    constexpr u32 kSectorChains = 32 / sizeof(Chain);
    gpu::prefetch(chains + min(first + gpu::kWarpSize + lane * kSectorChains, picture.buckets - 1));
    const Chain own = first + lane < picture.buckets ? chains[first + lane] : Chain{};
    while (whole.next - first < gpu::kWarpSize && whole.next < picture.buckets) {
      const Chain chain = gpu::shuffle(own, whole.next - first);
      if (first + lane == whole.next) {
        chains[whole.next] = {Chain::kIsTrue, 0, whole.tokens, whole.bytes};
      }
      whole = {chain.next, chain.end_bit, whole.tokens + chain.tokens,
               min(whole.bytes + chain.bytes, picture.inflated_bytes + 1)};
    }
  }
  return whole;
}

// libpng minds the CRCs of the chunks that hold the stream, and spare bytes in the last of those.
__device__ __forceinline__ u32 findings_in_chunks(const Job& job, const Picture& picture,
                                                  u32 end_byte) {
  const Piece* pieces = job[job.pieces] + picture.first_piece;
  u32 findings = 0;
#pragma unroll 4
  for (u32 i = threadIdx.x; i < picture.piece_count; i += gpu::kWarpSize) {
    const Piece piece = pieces[i];
    const auto first = static_cast<u32>(piece.to.bytes - picture.stream.bytes);
    if (piece.residue != 0) {
      findings |= first < end_byte ? Report::kWrongCrc : Report::kWrongSpareCrc;
    }
    if (first < end_byte && end_byte < first + piece.bytes + piece.bytes_after) {
      findings |= Report::kSpareBytes;
    }
  }
  return gpu::warp_scan(findings, 0U, [](u32 a, u32 b) { return a | b; }).total;
}

// RFC 1950: deflate, a window of at most 32 KiB, and no preset dictionary.
__device__ __forceinline__ bool is_zlib_head(const u8* head) {
  return head[0] % 16 == 8 && head[0] / 16 <= 7 && (head[1] & 0x20) == 0 &&
         (head[0] * 256 + head[1]) % 31 == 0;
}

// libpng only warns of what is wrong with spare data, but wants the stream to end.
__device__ __forceinline__ u32 findings_in_stream(Chain whole, const Picture& picture,
                                                  u32 end_byte) {
  if (whole.next == Chain::kTooSlow) {
    return Report::kTooSlow;
  }
  const bool ends = whole.next == Chain::kStreamEnds;
  if (whole.next == Chain::kDataEnds || (ends && end_byte > picture.end_bit / 8)) {
    return Report::kDataEnds;
  }
  // zlib judges a header only once it has read all of it, and before that it may run out of data.
  constexpr u32 kLongestHeaderBits = 74 + 2 * kLongestCodeLengthCode * kCodeLengths;
  const bool may_run_out =
      whole.next == Chain::kInvalidHeader && picture.end_bit - whole.end_bit < kLongestHeaderBits;
  if (whole.bytes > picture.inflated_bytes && !may_run_out) {
    return Report::kTooMuchData;
  }
  if (!ends) {
    return whole.next == Chain::kInvalidCode ? Report::kInvalidCode : Report::kInvalidHeader;
  }
  return whole.bytes < picture.inflated_bytes ? Report::kTooLittleData : 0;
}

// One warp for each picture.
__global__ void __launch_bounds__(gpu::kWarpSize) link_pictures(Job job) {
  const Picture picture = job[job.pictures][blockIdx.x];
  const Chain whole = link(job[picture.chains], picture);
  const u32 end_byte =
      whole.next == Chain::kStreamEnds ? divide_up(whole.end_bit, 8) + kAdlerBytes : ~0U;
  u32 findings = findings_in_chunks(job, picture, end_byte);
  if (threadIdx.x != 0) {
    return;
  }
  const u8* stream = reinterpret_cast<const u8*>(job[picture.stream]);
  findings |= findings_in_stream(whole, picture, end_byte) |
              (is_zlib_head(stream) ? 0 : Report::kInvalidZlibHead);
  Report& report = job[job.reports][blockIdx.x];
  report.findings = findings;
  report.inflated_bytes = whole.bytes;
  report.is_whole = findings < Report::kWrongCrc;
  if (report.is_whole && whole.bytes == picture.inflated_bytes) {
    report.adler = big_endian_word(stream + end_byte - kAdlerBytes);
  }
}

}  // namespace link_chains_kernel

void link_chains(const Job& job, Stream stream) {
  using namespace link_chains_kernel;
  gpu::launch(link_pictures, {job.picture_count, gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::png
