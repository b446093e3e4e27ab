// The reduce pass. Each layer's next level is computed from its premultiplied colours, its weight
// and its coverage.
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace reduce_layers_kernel {

template <int kColors>
struct PremultipliedRow {
  Quad<kColors> colors;  // The colours times the coverage.
  Quad<1> weights;
  Quad<1> coverage;
};

// Returns a bit for each of four pixels where another layer has weight and identical samples.
template <class Source>
__device__ __forceinline__ u32 identical_in_other_layer(const Pass& pass, u32 index, int x, int y,
                                                        const Quad<Source::kColors>& colors) {
  return match_other_layers<Source>(pass, index, x, y, [&](const auto& other, int pixel) {
    bool is_same = true;
#pragma unroll
    for (int c = 0; c < Source::kColors; ++c) {
      is_same = is_same && colors.of[c][pixel] == other.of[c][pixel];
    }
    return is_same;
  });
}

// Returns a bit for each of four pixels that is valid image content.
template <class Source>
__device__ __forceinline__ u32 valid_bits(const Pass& pass, const Source& source, u32 index, int x,
                                          int y, const PremultipliedRow<Source::kColors>& row,
                                          u32 marks) {
  if (pass.masked_policy == MaskedPolicy::none) {
    return weighted_bits(row.weights);
  }
  const int before = clamp_to(source.box().left - x, kPatchWidth);
  const u32 inside = (1U << min(source.box().right - x, kPatchWidth)) - (1U << before);
  if (marks == 0) {
    return inside;
  }
  u32 maybe_fringe = 0;
  u32 background = 0;
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    maybe_fringe |= (marks >> 4 * i & kMaybeFringe) != 0 ? 1U << i : 0;
    background |= (marks >> 4 * i & kMaxProximity) == kMaxProximity ? 1U << i : 0;
  }
  // Background is never identical to another layer, so it needs no comparison.
  const u32 same = maybe_fringe == background
                       ? 0
                       : identical_in_other_layer<Source>(pass, index, x, y, row.colors);
  return inside & (~maybe_fringe | same);
}

template <class Source>
__device__ __forceinline__ void zero_invalid(PremultipliedRow<Source::kColors>& row, u32 bits) {
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    bool is_valid = (bits >> i & 1) != 0;
    if constexpr (!Source::kAreFinite) {
#pragma unroll
      for (const auto& plane : row.colors.of) {
        is_valid = is_valid && is_finite(plane[i]);
      }
      row.weights.of[0][i] = is_valid ? row.weights.of[0][i] : 0;
    }
    row.coverage.of[0][i] = is_valid ? 1 : 0;
#pragma unroll
    for (auto& plane : row.colors.of) {
      plane[i] = is_valid ? plane[i] : 0;
    }
  }
}

template <class Source>
__device__ __forceinline__ PremultipliedRow<Source::kColors> read_premultiplied(
    const Pass& pass, const Source& source, u32 index, int x, int y) {
  PremultipliedRow<Source::kColors> row{};
  if (!source.box().intersects({x, y, x + kPatchWidth, y + 1})) {
    return row;
  }
  const u32 marks = source.marks(pass, x, y);
  row.weights = source.weights(pass, x, y);
  row.colors = source.colors(pass, x, y);
  if constexpr (Source::kAreImages) {
    zero_invalid<Source>(row, valid_bits(pass, source, index, x, y, row, marks));
    if (marks != 0) {
      attenuate(row.weights.of[0], marks);
      attenuate(row.coverage.of[0], marks);
#pragma unroll
      for (auto& plane : row.colors.of) {
        attenuate(plane, marks);
      }
    }
  } else {
    row.coverage = source.coverage(pass, x, y);
#pragma unroll
    for (int i = 0; i < kPatchWidth * Source::kColors; ++i) {
      row.colors.of[i / kPatchWidth][i % kPatchWidth] *= row.coverage.of[0][i % kPatchWidth];
    }
  }
  return row;
}

__device__ __forceinline__ float from_left_lane(float value) {
  const auto left = static_cast<int>((threadIdx.x - 1) % gpu::kWarpSize);
  return __uint_as_float(__shfl_sync(gpu::kAllLanes, __float_as_uint(value), left));
}

// The binomial filter for a lane's two coarse columns of one plane. All lanes of the warp must call
// add() together, once for each fine row.
struct PlaneFilter {
  float complete[2];  // After an odd fine row y, the sums of coarse row y / 2.
  float next[2];
  float after_next[2];

  __device__ __forceinline__ void add(const float (&fine)[kPatchWidth], bool is_odd) {
    const float filtered_x[2] = {
        last_taps(from_left_lane(first_taps(fine[1], fine[2], fine[3])), fine[0], fine[1]),
        last_taps(first_taps(from_left_lane(fine[3]), fine[0], fine[1]), fine[2], fine[3])};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (is_odd) {
        complete[i] = next[i] + filtered_x[i];
        next[i] = after_next[i] + 6 * filtered_x[i];
        after_next[i] = filtered_x[i];
      } else {
        next[i] = plus_four_times(next[i], filtered_x[i]);
        after_next[i] = plus_four_times(after_next[i], filtered_x[i]);
      }
    }
  }
};

template <int kColors>
struct LayerFilter {
  PlaneFilter colors[kColors];
  PlaneFilter weights;
  PlaneFilter coverage;

  __device__ __forceinline__ void add(const PremultipliedRow<kColors>& row, int channels,
                                      bool is_odd) {
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      if (c < channels) {
        colors[c].add(row.colors.of[c], is_odd);
      }
    }
    weights.add(row.weights.of[0], is_odd);
    coverage.add(row.coverage.of[0], is_odd);
  }

  __device__ __forceinline__ void store(float* at, int width, int channels) const {
    const auto store_plane = [&](int plane, const PlaneFilter& sums, float left_scale,
                                 float right_scale) {
      *reinterpret_cast<float2*>(at + plane * width) = {sums.complete[0] * left_scale,
                                                        sums.complete[1] * right_scale};
    };
    const float left_inverse = reciprocal_or_zero(coverage.complete[0]);
    const float right_inverse = reciprocal_or_zero(coverage.complete[1]);
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      if (c < channels) {
        store_plane(c, colors[c], left_inverse, right_inverse);
      }
    }
    store_plane(channels, weights, kLevelScale, kLevelScale);
    store_plane(channels + 1, coverage, kLevelScale, kLevelScale);
  }
};

template <class Source>
__global__ void __launch_bounds__(kThreads)
    reduce_strips(const __grid_constant__ Pass pass, const __grid_constant__ Strips strips,
                  gpu::Workspace workspace) {
  constexpr int kRowsAhead = 3;
  const auto [index, block] = strips.layers.locate(workspace, blockIdx.x);
  const Planes coarse = pass.coarse.layers[index];
  const u32 strip = block * kStripsPerBlock + threadIdx.x / gpu::kWarpSize;
  const u32 strips_x = divide_up(coarse.box.width(), kStripWidth);
  const int top = coarse.box.top + static_cast<int>(strip / strips_x) * strips.rows;
  const int bottom = min(top + strips.rows, coarse.box.bottom);
  if (top >= bottom) {
    return;
  }
  const auto lane = static_cast<int>(threadIdx.x % gpu::kWarpSize);
  const int x = coarse.box.left + static_cast<int>(strip % strips_x) * kStripWidth + 2 * (lane - 1);
  const Source source(pass, index);
  const int channels = Source::channels(pass);
  LayerFilter<Source::kColors> sums{};
#pragma unroll 1
  for (int y = 2 * top - 3 - kRowsAhead; y < 2 * bottom; ++y) {
    if (y + kRowsAhead < 2 * bottom) {
      source.prefetch(pass, 2 * x, y + kRowsAhead);
    }
    if (y < 2 * top - 3) {
      continue;
    }
    const bool is_odd = (y & 1) != 0;
    sums.add(read_premultiplied(pass, source, index, 2 * x, y), channels, is_odd);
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
                gpu::user_stream_grid(strips.layers.blocks, kThreads), stream, pass, strips,
                workspace);
  });
}

}  // namespace pixrush::ops::blend
