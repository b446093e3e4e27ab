// The reduce pass. Each layer's next level is computed from its premultiplied colours, its weight
// and its coverage. That level is reduced once more while it is in the registers.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace reduce_layers_kernel {

// The colours times the coverage, followed by the weight and the coverage.
template <int kColors, int kWidth>
struct PremultipliedRow {
  static constexpr int kWeight = kColors;
  static constexpr int kCoverage = kColors + 1;

  float of[kColors + kExtraPlanes][kWidth];
};

// Returns the coverage of four pixels of an image, which is 0 unless they are valid content.
template <class Source>
__device__ __forceinline__ Quad<1> coverage_of(const Pass& pass, const Source& source,
                                               const typename Source::Fetched& row) {
  Quad<1> coverage = Source::inside(row);
  if constexpr (!Source::kAreFinite) {
#pragma unroll
    for (int i = 0; i < kPatchWidth * Source::kColors; ++i) {
      float& value = coverage.of[0][i % kPatchWidth];
      value = zero_unless(is_finite(row.pixels.of[i / kPatchWidth][i % kPatchWidth]), value);
    }
  }
  if (pass.masked_policy == MaskedPolicy::none) {
    const Quad<1> weights = source.weights(row);
#pragma unroll
    for (int i = 0; i < kPatchWidth; ++i) {
      coverage.of[0][i] = zero_unless(weights.of[0][i] > 0, coverage.of[0][i]);
    }
  } else if (row.marks != 0) {
    attenuate(coverage.of[0], row.marks);
#pragma unroll
    for (int i = 0; i < kPatchWidth; ++i) {
      coverage.of[0][i] = zero_unless((row.marks >> 4 * i & kInvalid) == 0, coverage.of[0][i]);
    }
  }
  return coverage;
}

template <class Source>
__device__ __forceinline__ PremultipliedRow<Source::kColors, kPatchWidth> premultiply(
    const Pass& pass, const Source& source, const typename Source::Fetched& fetched) {
  PremultipliedRow<Source::kColors, kPatchWidth> row;
  Quad<1> weights;
  Quad<1> coverage;
  Quad<Source::kColors> colors;
  if constexpr (Source::kAreImages) {
    coverage = coverage_of(pass, source, fetched);
    // An image's weight is attenuated as its coverage is.
    weights = source.weights(fetched, coverage);
    colors = Source::colors(fetched, coverage);
  } else {
    coverage = fetched.coverage;
    weights = fetched.weights;
    colors = fetched.colors;
  }
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    const float factor = coverage.of[0][i];
    row.of[row.kWeight][i] = weights.of[0][i];
    row.of[row.kCoverage][i] = factor;
#pragma unroll
    for (int c = 0; c < Source::kColors; ++c) {
      row.of[c][i] = Source::kAreImages ? colors.of[c][i] : colors.of[c][i] * factor;
    }
  }
  return row;
}

__device__ __forceinline__ float from_left_lane(float value) {
  return gpu::shuffle(value, threadIdx.x - 1);
}

// The binomial filter for a lane's kWidth coarse columns. All lanes of the warp must call add()
// together, once for each fine row.
template <int kColors, int kWidth>
class LayerFilter {
 public:
  using Row = PremultipliedRow<kColors, kWidth>;

  template <bool kIsOdd>
  __device__ __forceinline__ void add(const PremultipliedRow<kColors, 2 * kWidth>& row) {
#pragma unroll
    for (int plane = 0; plane < kColors + kExtraPlanes; ++plane) {
      const float* fine = row.of[plane];
      const float before = from_left_lane(fine[2 * kWidth - 1]);
      const float own_taps = first_taps(before, fine[0], fine[1]);
      if constexpr (kWidth == 2) {
        const float left_taps = from_left_lane(first_taps(fine[1], fine[2], fine[3]));
        add_column<kIsOdd>(plane, 0, last_taps(left_taps, fine[0], fine[1]));
        add_column<kIsOdd>(plane, 1, last_taps(own_taps, fine[2], fine[3]));
      } else {
        add_column<kIsOdd>(plane, 0, last_taps(from_left_lane(own_taps), fine[0], fine[1]));
      }
    }
  }

  // After an odd fine row y, returns coarse row y / 2, whose colours are not premultiplied.
  [[nodiscard]] __device__ __forceinline__ Row level() const {
    Row row;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      const float inverse = reciprocal_or_zero(complete_.of[Row::kCoverage][i]);
#pragma unroll
      for (int plane = 0; plane < kColors + kExtraPlanes; ++plane) {
        row.of[plane][i] = complete_.of[plane][i] * (plane < kColors ? inverse : kLevelScale);
      }
    }
    return row;
  }

 private:
  template <bool kIsOdd>
  __device__ __forceinline__ void add_column(int plane, int column, float filtered_x) {
    float& next = next_.of[plane][column];
    float& after_next = after_next_.of[plane][column];
    if constexpr (kIsOdd) {
      complete_.of[plane][column] = next + filtered_x;
      next = after_next + 6 * filtered_x;
      after_next = filtered_x;
    } else {
      next = plus_four_times(next, filtered_x);
      after_next = plus_four_times(after_next, filtered_x);
    }
  }

  Row complete_{};
  Row next_{};
  Row after_next_{};
};

// Stores the colours, and the first `extra_planes` of the weight and the coverage.
template <int kColors, int kWidth>
__device__ __forceinline__ void store_row(const PremultipliedRow<kColors, kWidth>& row, float* at,
                                          int width, int channels, int extra_planes) {
#pragma unroll
  for (int plane = 0; plane < kColors + extra_planes; ++plane) {
    if (plane < channels || plane >= kColors) {
      float* to =
          gpu::assume_global(at + (plane < kColors ? plane : plane - kColors + channels) * width);
      if constexpr (kWidth == 2) {
        *reinterpret_cast<float2*>(to) = {row.of[plane][0], row.of[plane][1]};
      } else {
        *to = row.of[plane][0];
      }
    }
  }
}

// A lane's column and rows of the coarser level.
struct Strip {
  int x;
  int top;
  int rows;  // This is the same in all lanes, and may reach past the layer.
  bool is_stored;
};

__device__ __forceinline__ Strip strip_of(const Strips& strips, const Box& box, u32 block) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 position =
      (block * (kThreads / gpu::kWarpSize) + threadIdx.x / gpu::kWarpSize) * kWarpStrips + lane;
  const u32 band_lanes = box.width() + kHaloLanes;
  const int rows = divide_up(box.height(), strips.bands_in(box));
  const u32 column = position % band_lanes;
  return {box.left + static_cast<int>(column - kHaloLanes),
          box.top + static_cast<int>(position / band_lanes) * rows, rows,
          min(lane, column) >= kHaloLanes};
}

// The coarse level's coverage is not stored, since only the next reduction needs it.
template <class Source>
__global__ void __launch_bounds__(
    kThreads, gpu::clamp_blocks_per_sm(kThreads, Source::kAreImages&& Source::kColors <= 3 ? 4 : 3))
    reduce_strips(gpu::DependentLaunch start, const __grid_constant__ Pass pass,
                  const __grid_constant__ Strips strips, gpu::Workspace workspace) {
  constexpr int kColors = Source::kColors;
  start.wait();
  const auto [index, block] = strips.layers.locate(workspace, blockIdx.x);
  const Planes coarse = pass.coarse.layers[index];
  const bool has_coarser = pass.coarser.layers != nullptr;
  const Planes coarser =
      has_coarser ? pass.coarser.layers[index] : Planes{coarser_box(coarse.box), 0};
  const Strip strip = strip_of(strips, coarser.box, block);
  if (gpu::shuffle(strip.top, kHaloLanes) >= coarser.box.bottom) {
    return;
  }
  const int channels = Source::channels(pass);
  const Source source(pass, pass.fine, index, kPatchWidth * strip.x);
  LayerFilter<kColors, 2> first;
  LayerFilter<kColors, 1> second;
  // The first row of the strip depends on the fine rows from 4 top - 9 on.
  constexpr int kHaloRows = 5;
  typename Source::Fetched even{};
  typename Source::Fetched odd = source.fetch(pass, 2 * (2 * strip.top - kHaloRows) + 1);
#pragma unroll 1
  for (int row = -kHaloRows; row < 2 * strip.rows; ++row) {
    const int y = 2 * strip.top + row;
    // Row -1 is outside every layer, so nothing is loaded after the strip's end.
    const int next_y = row + 1 < 2 * strip.rows ? y + 1 : -1;
    const auto even_row = premultiply(pass, source, even);
    even = source.fetch(pass, 2 * next_y);
    first.template add<false>(even_row);
    const auto odd_row = premultiply(pass, source, odd);
    odd = source.fetch(pass, 2 * next_y + 1);
    first.template add<true>(odd_row);

    PremultipliedRow<kColors, 2> level = first.level();
    const bool is_stored = strip.is_stored && row >= 0;
    if (is_stored && coarse.box.intersects({2 * strip.x, y, 2 * strip.x + 1, y + 1})) {
      store_row(level, pass.in_layer(coarse, 2 * strip.x, y), coarse.box.width(), channels, 1);
    }
#pragma unroll
    for (int i = 0; i < 2 * kColors; ++i) {
      level.of[i / 2][i % 2] *= level.of[level.kCoverage][i % 2];
    }
    if ((row & 1) == 0) {
      second.template add<false>(level);
      continue;
    }
    second.template add<true>(level);
    if (is_stored && has_coarser && y / 2 < coarser.box.bottom) {
      store_row(second.level(), pass.in_layer(coarser, strip.x, y / 2), coarser.box.width(),
                channels, kExtraPlanes);
    }
  }
}

}  // namespace reduce_layers_kernel

void reduce_layers(const Pass& pass, const Strips& strips, gpu::Workspace workspace,
                   Stream stream) {
  using namespace reduce_layers_kernel;
  with_source(pass, [&](auto source) {
    gpu::launch_dependent(reduce_strips<typename decltype(source)::type>,
                          gpu::user_stream_grid(strips.layers.blocks, kThreads), stream, pass,
                          strips, workspace);
  });
}

}  // namespace pixrush::ops::blend
