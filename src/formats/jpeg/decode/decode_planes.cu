// Decodes into planes the components that a later stage upsamples or combines.
#include "formats/jpeg/decode/multi_scan.cuh"

namespace pixrush::jpeg {
namespace decode_planes_kernel {

struct Scratch {
  TileCoefficients of[kTileWarps];
};

// One thread for each block. Planes are padded to whole tiles.
template <class Tables>
__global__ void __launch_bounds__(kTileThreads)
    decode_plane_tiles(gpu::DependentLaunch launch, Job job, Offset<gpu::Task> tasks) {
  const gpu::Task task = job[tasks][blockIdx.x];
  launch.wait();
  const Tables& tables = Tables::load(job, task.item);
  TileCoefficients& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];
  for_each_tile(job, tables.component, task.index, [&](u32 x, u32 y) {
    const BlockSamples samples = decode_block(job, tables, scratch, x, y);
    const Plane& plane = tables.component.plane;
    const u32 pitch = plane.pitch_bytes;
    u8* corner = job[plane.samples] + size_t{y} * kBlockSide * pitch + x * kBlockSide;
#pragma unroll
    for (u32 row = 0; row < kBlockSide; ++row) {
      *reinterpret_cast<uint2*>(corner + row * pitch) = samples.rows[row];
    }
  });
}

// One thread for each block of a 12-bit file.
__global__ void __launch_bounds__(kTileThreads)
    decode_12bit_tiles(gpu::DependentLaunch launch, Job job, Offset<gpu::Task> tasks) {
  const gpu::Task task = job[tasks][blockIdx.x];
  launch.wait();
  const MultiScanTables& tables = MultiScanTables::load(job, task.item);
  TileCoefficients& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];
  for_each_tile(job, tables.component, task.index, [&](u32 x, u32 y) {
    int values[kBlockSamples];
    multi_scan::read_block(job, tables, tile::IndexedBlock::of(job, tables.component, x, y),
                           scratch, x, y, values);
    idct::transform_12bit(values);
#pragma unroll
    for (int row = 0; row < kBlockSide; ++row) {
      const int* from = values + row * kBlockSide;
      tables.component.plane.row<uint4>(job.workspace,
                                        static_cast<int>(y) * kBlockSide + row)[x] = {
          gpu::half_words(from[0], from[1]), gpu::half_words(from[2], from[3]),
          gpu::half_words(from[4], from[5]), gpu::half_words(from[6], from[7])};
    }
  });
}

}  // namespace decode_planes_kernel

void decode_planes(const Job& job, Stream stream) {
  using namespace decode_planes_kernel;
  launch_tiles(decode_plane_tiles<TileTables>, job, job.plane_tiles, stream);
  launch_tiles(decode_plane_tiles<MultiScanTables>, job, job.multi_scan_plane_tiles, stream);
  launch_tiles(decode_12bit_tiles, job, job.tiles_12bit, stream);
}

}  // namespace pixrush::jpeg
