// Small square kernels on floats.
#include "ops/filters/strip.cuh"

namespace pixrush::ops::filters {
namespace convolve_small_kernel {

// ---- Any channels and rows. A lane holds all weights, and computes every 32nd sample.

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

// ---- 3 x 3 and 5 x 5 kernels on one channel, whose rows are whole aligned vectors. A lane loads
// all inputs for one vector in each of a few rows, so the warps sweep the image in order.

template <int kCount>
struct alignas(kCount * sizeof(float)) Floats {
  float of[kCount];
};

template <int kRadius>
struct Line {
  Floats<kRadius> before;
  Floats<kLaneSamples> center;
  Floats<kRadius> after;

  __device__ __forceinline__ float& operator[](int x) {
    if (x < 0) {
      return before.of[x + kRadius];
    }
    return x < kLaneSamples ? center.of[x] : after.of[x - kLaneSamples];
  }

  // Fills the border beyond the sample at `edge`, in the direction of `step`. The loaded values are
  // already right for `wrap`.
  __device__ __forceinline__ void add_border(int edge, int step, const FilterParams& params) {
#pragma unroll
    for (int i = 1; i <= kRadius; ++i) {
      float& sample = (*this)[edge + i * step];
      sample = params.border == Border::constant ? params.border_value : sample;
      sample = params.border == Border::replicate ? (*this)[edge] : sample;
      sample = params.border == Border::reflect ? (*this)[edge - (i - 1) * step] : sample;
      sample = params.border == Border::reflect101 ? (*this)[edge - i * step] : sample;
    }
  }

  __device__ __forceinline__ void fill_if(bool condition, float value) {
#pragma unroll
    for (int x = -kRadius; x < kLaneSamples + kRadius; ++x) {
      (*this)[x] = condition ? value : (*this)[x];
    }
  }
};

// Loads the lane's samples of each row, including the border.
template <int kRadius, int kRows>
__device__ __forceinline__ void load_lines(Line<kRadius> (&lines)[kRows], const Tile& tile, int x) {
  const FilterParams& params = tile.params;
  const int width = tile.in.width;
  const bool is_last = x + kLaneSamples == width;
  const int lane_y =
      border_index(tile.top - kRadius + static_cast<int>(threadIdx.x % gpu::kWarpSize),
                   tile.in.height, params.border);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const auto* from = global_at<const float>(
        reinterpret_cast<size_t>(tile.in.row(gpu::shuffle(max(lane_y, 0), row))));
    lines[row] = {
        *reinterpret_cast<const Floats<kRadius>*>(from + ((x == 0 ? width : x) - kRadius)),
        *reinterpret_cast<const Floats<kLaneSamples>*>(from + x),
        *reinterpret_cast<const Floats<kRadius>*>(from + (is_last ? 0 : x + kLaneSamples))};
  }
  const u32 constant_rows = __ballot_sync(gpu::kAllLanes, lane_y < 0) % (1U << kRows);
  if (x == 0 || is_last || constant_rows != 0) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (x == 0) {
        lines[row].add_border(0, -1, params);
      }
      if (is_last) {
        lines[row].add_border(kLaneSamples - 1, 1, params);
      }
      lines[row].fill_if((constant_rows >> row & 1) != 0, params.border_value);
    }
  }
}

template <int kSide>
__global__ void __launch_bounds__(kStripThreads)
    convolve_gray_square(gpu::DependentLaunch start, const __grid_constant__ Launch launch,
                         gpu::Workspace workspace) {
  constexpr int kRadius = kSide / 2;
  const Tile tile = find_strip(start, launch, workspace);
  const int lane = threadIdx.x % gpu::kWarpSize;
  Line<kRadius> lines[kGroupRows + kSide - 1];
  load_lines(lines, tile, tile.left + min(lane * kLaneSamples, tile.samples - kLaneSamples));
  GroupSums sums = {};
#pragma unroll
  for (int tap = 0; tap < kSide * kSide; ++tap) {
    const float weight = __uint_as_float(launch.table.word(workspace, tile.first_weight + tap));
#pragma unroll
    for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
      Line<kRadius>& line = lines[i / kLaneSamples + tap / kSide];
      sums[i] = __fmaf_rn(weight, line[i % kLaneSamples + tap % kSide - kRadius], sums[i]);
    }
  }
  if (lane * kLaneSamples < tile.samples) {
    for_complete_rows<float>(tile, 0, [&](int row, float* to) {
      Floats<kLaneSamples> results;
#pragma unroll
      for (int i = 0; i < kLaneSamples; ++i) {
        results.of[i] =
            __fmaf_rn(sums[row * kLaneSamples + i], tile.params.scale, tile.params.offset);
      }
      reinterpret_cast<Floats<kLaneSamples>*>(to)[lane] = results;
    });
  }
}

}  // namespace convolve_small_kernel

void convolve_small(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace convolve_small_kernel;
  const gpu::Grid grid = gpu::user_stream_grid(launch.jobs.blocks, kStripThreads);
  if (launch.variant.method == Method::small_square) {
    with_height(SquareHeights{}, launch.variant.height, [&](auto side) {
      gpu::launch_dependent(convolve_square<side.value>, grid, stream, launch, workspace);
    });
  } else {
    with_height(GraySquareHeights{}, launch.variant.height, [&](auto side) {
      gpu::launch_dependent(convolve_gray_square<side.value>, grid, stream, launch, workspace);
    });
  }
}

}  // namespace pixrush::ops::filters
