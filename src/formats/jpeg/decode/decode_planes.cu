// Decodes into planes the components that a later stage upsamples or combines.
#include "formats/jpeg/decode/replay.cuh"

namespace pixrush::jpeg {
namespace decode_planes_kernel {

struct Scratch {
  TileCoefficients of[kTileWarps];
};

// One thread for each block. Planes are padded to whole tiles.
template <class Tables>
__global__ void __launch_bounds__(kTileThreads)
    decode_plane_tiles(Job job, Offset<gpu::Task> tasks) {
  const gpu::Task task = job[tasks][blockIdx.x];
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

// The same at 12 bits.
__global__ void __launch_bounds__(kTileThreads)
    decode_deep_tiles(Job job, Offset<gpu::Task> tasks) {
  const gpu::Task task = job[tasks][blockIdx.x];
  const ReplayTables& tables = ReplayTables::load(job, task.item);
  TileCoefficients& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];
  for_each_tile(job, tables.component, task.index, [&](u32 x, u32 y) {
    int values[kBlockSamples];
    replay::read_block(job, tables, tile::Indexed::of(job, tables.component, x, y), scratch, x, y,
                       values);
    idct::transform_deep(values);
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
  launch_tiles(decode_plane_tiles<ReplayTables>, job, job.replayed_plane_tiles, stream);
  launch_tiles(decode_deep_tiles, job, job.deep_tiles, stream);
}

}  // namespace pixrush::jpeg
