// The one walk through a whole picture: tile by tile, cells become bytes by looking in the window
// of the bytes before. It checks the Adler-32 on the way.
#include "gpu/block.cuh"
#include "gpu/intrinsics.cuh"
#include "png/checksums.cuh"
#include "png/decode/job.hpp"

namespace pixrush::png {
namespace {

constexpr u32 kCellsEach = sizeof(uint4) / sizeof(Cell);
constexpr u32 kThreads = kTileBytes / kCellsEach;
// A step is longer than a load from the cache, but shorter than one from memory.
constexpr u32 kTilesAhead = 8;

// Literals are places too, in a table of all bytes after the ring.
struct alignas(16) Ring {
  u8 bytes[kRingBytes + 256];
};

__device__ __forceinline__ u32 look_up(const Ring& ring, u32 low, u32 high) {
  return __byte_perm(__byte_perm(ring.bytes[low & 0xFFFF], ring.bytes[low >> 16], 0x40),
                     __byte_perm(ring.bytes[high & 0xFFFF], ring.bytes[high >> 16], 0x40), 0x5410);
}

// One thread's part. No sum overflows for up to 2 GiB.
class AdlerSums {
 public:
  __device__ __forceinline__ void add(uint2 bytes, u32 tile) {
    const u32 sum = gpu::dot_bytes(bytes.x, 0x01010101, gpu::dot_bytes(bytes.y, 0x01010101, 0U));
    plain_ += sum;
    by_tile_ += u64{sum} * tile;
    by_byte_ = gpu::dot_bytes(bytes.x, 0x03020100, gpu::dot_bytes(bytes.y, 0x07060504, by_byte_));
  }

  // For the whole block.
  [[nodiscard]] __device__ __forceinline__ u32 checksum(u32 count) const {
    const u64 weighted = by_tile_ * kTileBytes + u64{plain_} * threadIdx.x * kCellsEach + by_byte_;
    const u32 sum = gpu::block_sum<kThreads>(plain_ % kAdlerModulus).total;
    return adler_of(count, sum, gpu::block_sum<kThreads>(weighted % kAdlerModulus).total);
  }

 private:
  u32 plain_ = 0;
  u64 by_tile_ = 0;
  u32 by_byte_ = 0;
};

// One block for each picture.
__global__ void __launch_bounds__(kThreads) fill_pictures(Job job) {
  const Picture& picture = job[job.pictures][blockIdx.x];
  Report& report = job[job.reports][blockIdx.x];
  if (!report.is_whole) {
    return;
  }
  auto& ring = gpu::shared<Ring>();
  if (threadIdx.x < 256) {
    ring.bytes[kLiteral + threadIdx.x] = threadIdx.x;
  }
  __syncthreads();
  const u32 tiles = picture.tile_count();
  const uint4* cells = reinterpret_cast<const uint4*>(job[picture.tiles]) + threadIdx.x;
  uint2* inflated = reinterpret_cast<uint2*>(job[picture.tiles]) + threadIdx.x;
  uint4 next = *cells;
  AdlerSums sums;
  u32 place = threadIdx.x * kCellsEach;
#pragma unroll 2
  for (u32 tile = 0; tile < tiles; ++tile) {
    const uint4 own = next;
    cells += tile + 1 < tiles ? kThreads : 0;
    next = __ldcg(cells);
    if (tile + kTilesAhead < tiles && threadIdx.x % 2 == 0) {  // One for each sector.
      gpu::prefetch_far(cells + (kTilesAhead - 1) * kThreads);
    }
    const uint2 bytes{look_up(ring, own.x, own.y), look_up(ring, own.z, own.w)};
    *reinterpret_cast<uint2*>(ring.bytes + place) = bytes;
    __syncthreads();
    *inflated = bytes;  // Over cells that all threads have read by now.
    inflated += kThreads;
    sums.add(bytes, tile);
    place = min(place + kTileBytes, place + kTileBytes - kRingBytes);
  }
  const u32 checksum = sums.checksum(picture.inflated_bytes);
  if (threadIdx.x == 0 && report.inflated_bytes == picture.inflated_bytes && checksum != report.adler) {
    report.findings |= Report::kWrongAdler;
  }
}

}  // namespace

void fill_from_window(const Job& job, Stream stream) {
  gpu::launch(fill_pictures, {job.picture_count, kThreads}, stream, job);
}

}  // namespace pixrush::png
