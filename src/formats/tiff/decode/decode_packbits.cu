// Decodes PackBits (TIFF 6.0, section 9). As in libtiff, a run may cross the end of a row, and
// whatever follows the last row is ignored.
#include "formats/tiff/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::tiff {
namespace decode_packbits_kernel {

// One warp for each chunk. It walks the runs in order, and its lanes copy each run together.
__global__ void __launch_bounds__(gpu::kWarpSize) unpack_runs(Job job) {
  constexpr u32 kPrefetchBytes = 512;
  const ChunkJob chunk = job[job.chunks][job[job.packbits.tasks][blockIdx.x].item];
  const u8* data = job[chunk.data];
  u8* rows = job[chunk.rows];
  u32 written = 0;
  for (u32 at = 0; written < chunk.decoded_bytes;) {
    const int header = at < chunk.data_bytes ? static_cast<signed char>(__ldg(data + at)) : 0;
    const bool is_literal = header >= 0;
    const u32 count = header == -128 ? 0 : min(abs(header) + 1, chunk.decoded_bytes - written);
    const u32 next = at + 1 + (is_literal ? count : min(count, 1U));
    if (next > chunk.data_bytes) {
      atomicOr(&job[job.statuses][chunk.frame].flags, Status::kTooLittleData);
      return;
    }
    gpu::prefetch(data + min(at + kPrefetchBytes, chunk.data_bytes));
    for (u32 i = threadIdx.x; i < count; i += gpu::kWarpSize) {
      rows[written + i] = __ldg(data + at + 1 + (is_literal ? i : 0));
    }
    written += count;
    at = next;
  }
}

}  // namespace decode_packbits_kernel

void decode_packbits(const Job& job, Stream stream) {
  gpu::launch(decode_packbits_kernel::unpack_runs, {job.packbits.count, gpu::kWarpSize}, stream,
              job);
}

}  // namespace pixrush::tiff
