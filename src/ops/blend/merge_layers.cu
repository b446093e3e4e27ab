// The merge pass. A level of the canvas is the weighted mean of the layers' levels, each corrected
// by the expanded difference between the canvas and that layer on the next coarser level.
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace merge_layers_kernel {

// The number of coarse rows that a patch is expanded from.
constexpr int kCoarseRows = 3;

template <int kColors>
struct Patch {
  Quad<kColors> rows[kPatchHeight];
};

// Adds the expanded difference between two coarse planes.
__device__ __forceinline__ void add_correction(const float* canvas, size_t canvas_pitch,
                                               const float* layer, size_t layer_pitch,
                                               float (&upper)[kPatchWidth],
                                               float (&lower)[kPatchWidth]) {
  float differences[kCoarseRows][4];
#pragma unroll
  for (int i = 0; i < 2 * kCoarseRows; ++i) {
    const float2 canvas_pair =
        __ldg(reinterpret_cast<const float2*>(canvas + i / 2 * canvas_pitch) + i % 2);
    const float2 layer_pair =
        __ldg(reinterpret_cast<const float2*>(layer + i / 2 * layer_pitch) + i % 2);
    differences[i / 2][i % 2 * 2] = canvas_pair.x - layer_pair.x;
    differences[i / 2][i % 2 * 2 + 1] = canvas_pair.y - layer_pair.y;
  }
  float even[4];
  float odd[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    even[i] = expand_even(differences[0][i], differences[1][i]);
    odd[i] = expand_odd(differences[0][i], differences[1][i], differences[2][i]);
  }
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    upper[2 * i] += expand_even(even[i], even[i + 1]);
    lower[2 * i] += expand_even(odd[i], odd[i + 1]);
    upper[2 * i + 1] += expand_odd(even[i], even[i + 1], even[i + 2]);
    lower[2 * i + 1] += expand_odd(odd[i], odd[i + 1], odd[i + 2]);
  }
}

// Adds each weight to its running total, and replaces it by its fraction of that total. Returns
// whether any weight is positive.
__device__ __forceinline__ bool normalize_weights(Patch<1>& weights, Patch<1>& totals) {
  bool any = false;
#pragma unroll
  for (int i = 0; i < kPatchHeight * kPatchWidth; ++i) {
    float& weight = weights.rows[i / kPatchWidth].of[0][i % kPatchWidth];
    float& total = totals.rows[i / kPatchWidth].of[0][i % kPatchWidth];
    any = any || weight > 0;
    total += weight;
    if (weight > 0) {
      weight = weight == total ? 1 : weight / total;
    }
  }
  return any;
}

template <class Source>
__device__ __forceinline__ void add_layer(const Pass& pass, u32 index, int x, int y,
                                          Patch<Source::kColors>& mean, Patch<1>& totals) {
  const Source source(pass, index);
  if (!source.box().intersects({x, y, x + kPatchWidth, y + kPatchHeight})) {
    return;
  }
  const u32 marks[kPatchHeight] = {source.marks(pass, x, y), source.marks(pass, x, y + 1)};
  Patch<1> fractions{{source.weights(pass, x, y), source.weights(pass, x, y + 1)}};
  if ((marks[0] | marks[1]) != 0) {
    attenuate(fractions.rows[0].of[0], marks[0]);
    attenuate(fractions.rows[1].of[0], marks[1]);
  }
  if (!normalize_weights(fractions, totals)) {
    return;
  }
  Patch<Source::kColors> colors{{source.colors(pass, x, y), source.colors(pass, x, y + 1)}};
  const int channels = Source::channels(pass);
  if (!pass.is_coarsest()) {
    const Planes coarse = pass.coarse.layers[index];
    const float* canvas = pass.in_canvas(pass.coarse, x / 2, y / 2);
    const float* layer = pass.in_layer(coarse, x / 2, y / 2);
    const int canvas_width = pass.coarse.canvas.box.width();
    const int layer_width = coarse.box.width();
#pragma unroll
    for (int c = 0; c < Source::kColors; ++c) {
      if (c < channels) {
        add_correction(canvas + c * canvas_width, channels * canvas_width, layer + c * layer_width,
                       (channels + kExtraPlanes) * layer_width, colors.rows[0].of[c],
                       colors.rows[1].of[c]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kPatchHeight * kPatchWidth; ++i) {
    const int row = i / kPatchWidth;
    const int pixel = i % kPatchWidth;
#pragma unroll
    for (int c = 0; c < Source::kColors; ++c) {
      float& value = mean.rows[row].of[c][pixel];
      value = update_mean(value, colors.rows[row].of[c][pixel], fractions.rows[row].of[0][pixel]);
    }
  }
}

template <class Source>
__global__ void __launch_bounds__(kThreads)
    merge_patches(const __grid_constant__ Pass pass, u32 tiles_x) {
  const auto x = static_cast<int>(blockIdx.x % tiles_x * kTileWidth +
                                  threadIdx.x % gpu::kWarpSize * kPatchWidth);
  const auto y = static_cast<int>(pass.area.top + blockIdx.x / tiles_x * kTileHeight +
                                  threadIdx.x / gpu::kWarpSize * kPatchHeight);
  if (x >= pass.area.right || y >= pass.area.bottom) {
    return;
  }
  const int cell = pass.cells.at(x, y);
  const u32 first = pass.cells.starts[cell];
  const u32 end = pass.cells.starts[cell + 1];
  if (first == end && !Source::kAreImages) {
    return;  // No layer reads this part of the canvas.
  }
  Patch<Source::kColors> mean{};
  Patch<1> totals{};
#pragma unroll 1
  for (u32 entry = first; entry < end; ++entry) {
    add_layer<Source>(pass, pass.cells.layers[entry], x, y, mean, totals);
  }
  Source::store(pass, x, y, mean.rows[0]);
  if (y + 1 < pass.area.bottom) {
    Source::store(pass, x, y + 1, mean.rows[1]);
  }
}

}  // namespace merge_layers_kernel

void merge_layers(const Pass& pass, Stream stream) {
  using namespace merge_layers_kernel;
  const u32 tiles_x = divide_up(pass.area.width(), kTileWidth);
  const u32 blocks = tiles_x * divide_up(pass.area.height(), kTileHeight);
  with_source(pass, [&](auto source) {
    gpu::launch(merge_patches<typename decltype(source)::type>,
                gpu::user_stream_grid(blocks, kThreads), stream, pass, tiles_x);
  });
}

}  // namespace pixrush::ops::blend
