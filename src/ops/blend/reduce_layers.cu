// The way down: each layer's next level, from its covered colours, its weight and its coverage.
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace reduce_layers_kernel {

template <int kMax>
struct Covered {
  Quad<kMax> colors;  // Times the coverage.
  Quad<1> weights;
  Quad<1> coverage;
};

// A bit for each of the four pixels at which some other layer has weight and the same samples.
template <class Source>
__device__ __forceinline__ u32 same_elsewhere(const Pass& pass, u32 index, int x, int y,
                                              const Quad<Source::kMax>& own) {
  return shown_elsewhere<Source>(pass, index, x, y, [&](const auto& other, int pixel) {
    bool is_same = true;
#pragma unroll
    for (int c = 0; c < Source::kMax; ++c) {
      is_same = is_same && own.of[c][pixel] == other.of[c][pixel];
    }
    return is_same;
  });
}

// A bit for each of the four pixels that is picture.
template <class Source>
__device__ __forceinline__ u32 picture_bits(const Pass& pass, const Source& source, u32 index,
                                            int x, int y, const Covered<Source::kMax>& row,
                                            u32 marks) {
  if (pass.hidden == Hidden::none) {
    return shown_bits(row.weights);
  }
  const int before = clamp_to(source.box().left - x, kPatchWidth);
  const u32 inside = (1U << min(source.box().right - x, kPatchWidth)) - (1U << before);
  if (marks == 0) {
    return inside;
  }
  u32 doubtful = 0;
  u32 ground = 0;
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    doubtful |= (marks >> 4 * i & kDoubtful) != 0 ? 1U << i : 0;
    ground |= (marks >> 4 * i & kGround) == kGround ? 1U << i : 0;
  }
  // Ground is never the same as another layer, so that needs no look.
  const u32 same = doubtful == ground ? 0 : same_elsewhere<Source>(pass, index, x, y, row.colors);
  return inside & (~doubtful | same);
}

template <class Source>
__device__ __forceinline__ void keep_picture(Covered<Source::kMax>& row, u32 bits) {
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    bool is_picture = (bits >> i & 1) != 0;
    if constexpr (!Source::kAreFinite) {
#pragma unroll
      for (const auto& plane : row.colors.of) {
        is_picture = is_picture && is_finite(plane[i]);
      }
      row.weights.of[0][i] = is_picture ? row.weights.of[0][i] : 0;
    }
    row.coverage.of[0][i] = is_picture ? 1 : 0;
#pragma unroll
    for (auto& plane : row.colors.of) {
      plane[i] = is_picture ? plane[i] : 0;
    }
  }
}

template <class Source>
__device__ __forceinline__ Covered<Source::kMax> read_covered(const Pass& pass,
                                                              const Source& source, u32 index,
                                                              int x, int y) {
  Covered<Source::kMax> row{};
  if (!source.box().meets({x, y, x + kPatchWidth, y + 1})) {
    return row;
  }
  const u32 marks = source.marks(pass, x, y);
  row.weights = source.weights(pass, x, y);
  row.colors = source.colors(pass, x, y);
  if constexpr (Source::kAreImages) {
    keep_picture<Source>(row, picture_bits(pass, source, index, x, y, row, marks));
    if (marks != 0) {
      apply_grades(row.weights.of[0], marks);
      apply_grades(row.coverage.of[0], marks);
#pragma unroll
      for (auto& plane : row.colors.of) {
        apply_grades(plane, marks);
      }
    }
  } else {
    row.coverage = source.coverage(pass, x, y);
#pragma unroll
    for (int i = 0; i < kPatchWidth * Source::kMax; ++i) {
      row.colors.of[i / kPatchWidth][i % kPatchWidth] *= row.coverage.of[0][i % kPatchWidth];
    }
  }
  return row;
}

__device__ __forceinline__ float from_left(float value) {
  const auto left = static_cast<int>((threadIdx.x - 1) % gpu::kWarpSize);
  return __uint_as_float(__shfl_sync(gpu::kAllLanes, __float_as_uint(value), left));
}

// A lane's two coarse columns of one plane. The whole warp gives it one fine row after another.
struct Columns {
  float done[2];  // After an odd row y, of row y / 2.
  float next[2];
  float later[2];

  __device__ __forceinline__ void add(const float (&fine)[kPatchWidth], bool is_odd) {
    const float across[2] = {
        last_taps(from_left(first_taps(fine[1], fine[2], fine[3])), fine[0], fine[1]),
        last_taps(first_taps(from_left(fine[3]), fine[0], fine[1]), fine[2], fine[3])};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (is_odd) {
        done[i] = next[i] + across[i];
        next[i] = later[i] + 6 * across[i];
        later[i] = across[i];
      } else {
        next[i] = plus_four_times(next[i], across[i]);
        later[i] = plus_four_times(later[i], across[i]);
      }
    }
  }
};

template <int kMax>
struct Sums {
  Columns colors[kMax];
  Columns weights;
  Columns coverage;

  __device__ __forceinline__ void add(const Covered<kMax>& row, int channels, bool is_odd) {
#pragma unroll
    for (int c = 0; c < kMax; ++c) {
      if (c < channels) {
        colors[c].add(row.colors.of[c], is_odd);
      }
    }
    weights.add(row.weights.of[0], is_odd);
    coverage.add(row.coverage.of[0], is_odd);
  }

  __device__ __forceinline__ void store(float* at, int width, int channels) const {
    const auto put = [&](int plane, const Columns& sums, float left_scale, float right_scale) {
      *reinterpret_cast<float2*>(at + plane * width) = {sums.done[0] * left_scale,
                                                        sums.done[1] * right_scale};
    };
    const float left_inverse = inverse_of(coverage.done[0]);
    const float right_inverse = inverse_of(coverage.done[1]);
#pragma unroll
    for (int c = 0; c < kMax; ++c) {
      if (c < channels) {
        put(c, colors[c], left_inverse, right_inverse);
      }
    }
    put(channels, weights, kLevelScale, kLevelScale);
    put(channels + 1, coverage, kLevelScale, kLevelScale);
  }
};

template <class Source>
__global__ void __launch_bounds__(kThreads)
    reduce_strips(const __grid_constant__ Pass pass, const __grid_constant__ Strips strips,
                  gpu::Workspace workspace) {
  constexpr int kRowsAhead = 3;
  const auto [index, block] = strips.layers.share(workspace, blockIdx.x);
  const Planes coarse = pass.coarse.layers[index];
  const u32 strip = block * kBlockStrips + threadIdx.x / gpu::kWarpSize;
  const u32 across = divide_up(coarse.box.width(), kStripWidth);
  const int top = coarse.box.top + static_cast<int>(strip / across) * strips.rows;
  const int bottom = min(top + strips.rows, coarse.box.bottom);
  if (top >= bottom) {
    return;
  }
  const auto lane = static_cast<int>(threadIdx.x % gpu::kWarpSize);
  const int x = coarse.box.left + static_cast<int>(strip % across) * kStripWidth + 2 * (lane - 1);
  const Source source(pass, index);
  const int channels = Source::channels(pass);
  Sums<Source::kMax> sums{};
#pragma unroll 1
  for (int y = 2 * top - 3 - kRowsAhead; y < 2 * bottom; ++y) {
    if (y + kRowsAhead < 2 * bottom) {
      source.prefetch(pass, 2 * x, y + kRowsAhead);
    }
    if (y < 2 * top - 3) {
      continue;
    }
    const bool is_odd = (y & 1) != 0;
    sums.add(read_covered(pass, source, index, 2 * x, y), channels, is_odd);
    if (is_odd && y > 2 * top && lane > 0 && x < coarse.box.right) {
      sums.store(pass.in_layer(coarse, x, y / 2), coarse.box.width(), channels);
    }
  }
}

}  // namespace reduce_layers_kernel

void reduce_layers(const Pass& pass, const Strips& strips, gpu::Workspace workspace,
                   Stream stream) {
  using namespace reduce_layers_kernel;
  with_source(pass, [&](auto source) {
    gpu::launch(reduce_strips<typename decltype(source)::type>,
                gpu::callers_grid(strips.layers.blocks, kThreads), stream, pass, strips, workspace);
  });
}

}  // namespace pixrush::ops::blend
