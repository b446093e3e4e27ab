// Small square kernels on floats. A lane holds all weights, and computes every 32nd sample.
#include "ops/filters/strip.cuh"

namespace pixrush::ops::filters {
namespace convolve_small_kernel {

template <int kSide>
__device__ __forceinline__ void add_row(SlidingWindow<RowSums, kSide>& window, int row,
                                        const float* samples, const float (&weights)[kSide][kSide],
                                        int channels) {
#pragma unroll
  for (int x = 0; x < kSide; ++x, samples += channels) {
#pragma unroll
    for (int i = 0; i < kLaneSamples; ++i) {
      const float sample = samples[i * gpu::kWarpSize];
#pragma unroll
      for (int y = 0; y < kSide; ++y) {
        float& sum = window.at(row, y).of[i];
        sum = __fmaf_rn(weights[y][x], sample, sum);
      }
    }
  }
}

template <int kSide>
__global__ void __launch_bounds__(kStripThreads, resident_blocks({Method::small_square, kSide}))
    convolve_square(gpu::DependentLaunch start, const __grid_constant__ Launch launch,
                    gpu::Workspace workspace) {
  const Tile tile = find_strip(start, launch, workspace);
  StripLoader<float> loader(tile);
  float weights[kSide][kSide];
#pragma unroll
  for (int i = 0; i < kSide * kSide; ++i) {
    weights[i / kSide][i % kSide] =
        __uint_as_float(launch.table.word(workspace, tile.first_weight + i));
  }
  const int lane = threadIdx.x % gpu::kWarpSize;
  SlidingWindow<RowSums, kSide> window = {};
  loader.for_each_group([&](const RowGroup& group, int y) {
#pragma unroll
    for (int row = 0; row < kGroupRows; ++row) {
      add_row(window, row, reinterpret_cast<const float*>(group.ring + group.starts[row]) + lane,
              weights, tile.params.channels);
    }
    GroupSums sums;
    take_complete(window, sums);
    for_complete_rows<float>(tile, y, [&](int row, float* results) {
#pragma unroll
      for (int i = 0; i < kLaneSamples; ++i) {
        if (const int x = lane + i * gpu::kWarpSize; x < tile.samples) {
          results[x] =
              __fmaf_rn(sums[row * kLaneSamples + i], tile.params.scale, tile.params.offset);
        }
      }
    });
  });
}

}  // namespace convolve_small_kernel

void convolve_small(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace convolve_small_kernel;
  with_height(SquareHeights{}, launch.variant.height, [&](auto side) {
    gpu::launch_dependent(convolve_square<side.value>,
                          gpu::user_stream_grid(launch.jobs.blocks, kStripThreads), stream, launch,
                          workspace);
  });
}

}  // namespace pixrush::ops::filters
