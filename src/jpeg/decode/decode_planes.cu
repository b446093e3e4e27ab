// Stage 6: decodes into planes the components that a later stage upsamples or combines.
#include "jpeg/decode/tile.cuh"

namespace pixrush::jpeg {
namespace {

struct Scratch {
  TileCoefficients of[kTileWarps];
};

// One thread for each block.
__global__ void __launch_bounds__(kTileThreads) decode_plane_tiles(Job job) {
  const gpu::Task task = job[job.plane_tiles.tasks][blockIdx.x];
  const TileTables& tables = TileTables::load(job, task.item);
  TileCoefficients& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];
  for_each_tile(job, tables.component, task.index, [&](u32 x, u32 y) {
    const BlockSamples samples = decode_block(job, tables, scratch, x, y);
    const Plane& plane = tables.component.plane;  // It is padded to whole tiles.
    const u32 pitch = plane.pitch_bytes;
    u8* corner = job[plane.samples] + size_t{y} * kBlockSide * pitch + x * kBlockSide;
#pragma unroll
    for (u32 row = 0; row < kBlockSide; ++row) {
      *reinterpret_cast<uint2*>(corner + row * pitch) = samples.rows[row];
    }
  });
}

}  // namespace

void decode_planes(const Job& job, Stream stream) {
  gpu::launch(decode_plane_tiles, {job.plane_tiles.count, kTileThreads, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::jpeg
