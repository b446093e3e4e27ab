// A pixel of the margin is computed in the same way as the pixel that it reflects, so each level
// takes only one launch.
#include "gpu/device/intrinsics.cuh"
#include "ops/features/pyramid.hpp"

namespace pixrush::ops::features {
namespace pyramid_kernel {

// The column that a thread writes, from row `y` down. `rows` rows remain up to the end of the
// bottom margin.
struct Column {
  int x;
  int y;
  int rows;
};

__device__ __forceinline__ Column column_of(const PyramidShape& shape, int level, u32 block) {
  const u32 thread = block * kPyramidThreads + threadIdx.x;
  const u32 row_threads = threads_per_row(shape, level);
  const auto top = static_cast<int>(thread / row_threads * kPyramidRows);
  return {static_cast<int>(thread % row_threads) * (level == 0 ? 4 : 1) - shape.margin,
          top - shape.margin, static_cast<int>(shape.rows_of(level)) - top};
}

__global__ void __launch_bounds__(kPyramidThreads)
    make_gray(const __grid_constant__ gpu::BatchParams<PyramidJob> batch,
              gpu::Workspace workspace) {
  const auto [job, block] = batch.locate(workspace, blockIdx.x);
  const Column column = column_of(job.shape, 0, block);
  const Level to = job.shape.level_in(job.memory.in(workspace), 0);
  int from_x[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    from_x[i] = reflect101(column.x + i, to.width);
  }
  u32 words[kPyramidRows] = {};
  const auto read = [&, &frame = job.frame](Mode mode) {
#pragma unroll
    for (int row = 0; row < kPyramidRows; ++row) {
      const int y = reflect101(column.y + row, to.height);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        words[row] |= gray_of(frame.pixel(from_x[i], y), mode) << 8 * i;
      }
    }
  };
  // With a constant mode, all loads are in flight at once.
  if (job.frame.mode == Mode::gray) {
    read(Mode::gray);
  } else if (job.frame.mode == Mode::rgb) {
    read(Mode::rgb);
  } else {
    read(job.frame.mode);
  }
#pragma unroll
  for (int row = 0; row < kPyramidRows; ++row) {
    if (row < column.rows) {
      *reinterpret_cast<u32*>(to.at(column.x, column.y + row)) = words[row];
    }
  }
}

__global__ void __launch_bounds__(kPyramidThreads)
    pyr_down(const __grid_constant__ gpu::BatchParams<PyramidJob> batch, int level,
             gpu::Workspace workspace) {
  const auto [job, block] = batch.locate(workspace, blockIdx.x);
  const Column column = column_of(job.shape, level, block);
  const Level from = job.shape.level_in(job.memory.in(workspace), level - 1);
  const Level to = job.shape.level_in(job.memory.in(workspace), level);
  // The five taps lie in two words, and start at either the first or the third byte.
  const int left = 2 * reflect101(column.x, to.width) - 2;
  const u32 first_taps = left % 4 == 0 ? 0x04060401 : 0x04010000;
  const u32 last_taps = left % 4 == 0 ? 0x00000001 : 0x00010406;
  u32 sums[kPyramidRows];
#pragma unroll
  for (int row = 0; row < kPyramidRows; ++row) {
    const u8* top = from.at(left & ~3, 2 * reflect101(column.y + row, to.height) - 2);
    const u32 weights[5] = {1, 4, 6, 4, 1};
    sums[row] = 128;
#pragma unroll
    for (int tap = 0; tap < 5; ++tap) {
      const auto* words = reinterpret_cast<const u32*>(top + tap * from.pitch_bytes);
      sums[row] = gpu::dot_bytes(__ldg(words), first_taps * weights[tap], sums[row]);
      sums[row] = gpu::dot_bytes(__ldg(words + 1), last_taps * weights[tap], sums[row]);
    }
  }
#pragma unroll
  for (int row = 0; row < kPyramidRows; ++row) {
    if (row < column.rows) {
      *to.at(column.x, column.y + row) = static_cast<u8>(sums[row] >> 8);
    }
  }
}

}  // namespace pyramid_kernel

void make_level(const gpu::BatchParams<PyramidJob>& batch, int level, gpu::Workspace workspace,
                Stream stream) {
  using namespace pyramid_kernel;
  const gpu::Grid grid = gpu::user_stream_grid(batch.blocks, kPyramidThreads);
  if (level == 0) {
    gpu::launch(make_gray, grid, stream, batch, workspace);
  } else {
    gpu::launch(pyr_down, grid, stream, batch, level, workspace);
  }
}

}  // namespace pixrush::ops::features
