// Concatenates the contents of IDAT chunks, and computes their CRCs.
#include "formats/png/crc32.cuh"
#include "formats/png/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {
namespace join_chunks_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;
constexpr int kStepBytes = gpu::kWarpSize * sizeof(u32);
constexpr int kTypeBytes = 4;

struct LaneFactors {
  u32 to_end_of_step[gpu::kWarpSize];
  u32 of_power_of_two[gpu::kWarpSize];
};

constexpr LaneFactors make_lane_factors() {
  LaneFactors factors{};
  for (u32 lane = 0; lane < gpu::kWarpSize; ++lane) {
    factors.to_end_of_step[lane] = crc_shift(kStepBytes - lane * sizeof(u32));
    const u32 root = lane == 0 ? 0 : factors.of_power_of_two[lane - 1];
    factors.of_power_of_two[lane] = lane == 0 ? crc_shift(1) : crc_multiply(root, root);
  }
  return factors;
}

__device__ constexpr LaneFactors kLaneFactors = make_lane_factors();
__device__ constexpr CrcTable kStepTable = crc_table_of(crc_shift(kStepBytes));

// Reads words at any alignment. The aligned words that it loads lie within the whole chunk.
class UnalignedWords {
 public:
  __device__ __forceinline__ explicit UnalignedWords(const u8* first)
      : shift_(static_cast<u32>(reinterpret_cast<size_t>(first)) % sizeof(u32) * 8),
        aligned_(reinterpret_cast<const u32*>(first - shift_ / 8)) {}

  __device__ __forceinline__ u32 operator[](int index) const {
    return __funnelshift_r(__ldg(aligned_ + index), __ldg(aligned_ + index + 1), shift_);
  }

 private:
  u32 shift_;
  const u32* aligned_;
};

// Returns the CRC remainder of `count` bytes. Steps are aligned to the end, since leading zeros
// change nothing.
__device__ __forceinline__ u32 remainder_of(const u8* bytes, int count, bool begins_chunk,
                                            const CrcTable& table) {
  const int lane = static_cast<int>(threadIdx.x % gpu::kWarpSize);
  const int steps = divide_up(count, kStepBytes);
  const int first = count - steps * kStepBytes + 4 * lane;
  const UnalignedWords words(bytes + first);
  u32 sum = 0;
  constexpr int kEdgeSteps = 2;
  for (int step = 0; step < min(steps, kEdgeSteps); ++step) {
    const int at = first + step * kStepBytes;
    const u32 word = at > -4 ? words[step * gpu::kWarpSize] : 0;
    const u32 complemented = begins_chunk ? ~gpu::byte_mask_from(kTypeBytes - at) : 0;
    sum = table.times(sum) ^ ((word ^ complemented) & gpu::byte_mask_from(-at));
  }
#pragma unroll 8
  for (int step = kEdgeSteps; step < steps; ++step) {
    sum = table.times(sum) ^ words[step * gpu::kWarpSize];
  }
  sum = crc_multiply(sum, kLaneFactors.to_end_of_step[lane]);
  return gpu::warp_scan(sum, 0U, [](u32 a, u32 b) { return a ^ b; }).total;
}

// Computes crc_shift() with the whole warp, using a lane for each bit of `bytes`.
__device__ __forceinline__ u32 shift_by(u32 bytes) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u32 factor = (bytes >> lane) % 2 != 0 ? kLaneFactors.of_power_of_two[lane] : kCrcOne;
#pragma unroll 1
  for (u32 other = 1; other < gpu::kWarpSize; other *= 2) {
    factor = crc_multiply(factor, gpu::shuffle(factor, lane ^ other));
  }
  return factor;
}

__device__ __forceinline__ void copy(u8* to, const u8* from, u32 count) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 head = min(count, (0 - static_cast<u32>(reinterpret_cast<size_t>(to))) % 4);
  const u32 word_count = (count - head) / 4;
  const UnalignedWords words(from + head);
#pragma unroll 8
  for (u32 i = lane; i < word_count; i += gpu::kWarpSize) {
    reinterpret_cast<u32*>(to + head)[i] = words[static_cast<int>(i)];
  }
  const u32 at = lane < head ? lane : lane + 4 * word_count;
  if (at < count) {
    to[at] = from[at];
  }
}

// One warp for each slice.
__global__ void __launch_bounds__(kThreads) join_slices(Job job) {
  auto& table = gpu::shared<CrcTable>();
  gpu::block_copy(&table, &kStepTable);
  __syncthreads();
  const u32 index = blockIdx.x * kWarps + threadIdx.x / gpu::kWarpSize;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  if (index >= job.slice_count) {
    return;
  }
  Slice* slice = job[job.slices] + index;
  const u8* from = job[slice->from];
  const u32 count = slice->bytes;
  copy(job[slice->to], from, count);
  for (u32 i = lane; slice->ends_stream && i < flate::kStreamPaddingBytes; i += gpu::kWarpSize) {
    job[slice->to][count + i] = 0;
  }

  const int lead = slice->slices_before == 0 ? kTypeBytes : 0;
  u32 residue = remainder_of(from - lead, lead + static_cast<int>(count), lead != 0, table);
  if (slice->bytes_after != 0) {
    residue = crc_multiply(residue, shift_by(slice->bytes_after));
  } else {
    residue ^= ~flate::big_endian_word(from + count);
  }
  if (lane == 0) {
    atomicXor(&(slice - slice->slices_before)->residue, residue);
  }
}

}  // namespace join_chunks_kernel

void join_chunks(const Job& job, Stream stream) {
  using namespace join_chunks_kernel;

  gpu::launch(join_slices, {divide_up(job.slice_count, kWarps), kThreads}, stream, job);
}

}  // namespace pixrush::png
