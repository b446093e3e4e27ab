// The two passes of fringe.hpp, which run before the first reduce pass. They find the masked pixels
// of each layer that are background, and mark the pixels near those.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace find_fringes_kernel {

struct SquareRef {
  u32 layer;
  int column;  // A thread without a square gets a column past the end of the layer.
  int row;
};

__device__ __forceinline__ SquareRef this_square(const Pass& pass,
                                                 const gpu::BatchParams<u32>& layers,
                                                 gpu::Workspace workspace) {
  const auto [index, block] = layers.locate(workspace, blockIdx.x);
  const Box squares = squares_of(pass.layers[index].box);
  const u32 line = block * (kThreads / kSquaresPerLine) + threadIdx.x / kSquaresPerLine;
  const u32 column = line / squares.height() * kSquaresPerLine + threadIdx.x % kSquaresPerLine;
  return {index, squares.left + static_cast<int>(column),
          squares.top + static_cast<int>(line % squares.height())};
}

// A quick test of the square at pixel (x, y), with all loads in flight at once. The test can
// succeed only for 8-bit masks, and where the words around the square lie within the mask.
__device__ __forceinline__ bool is_known_unmasked(const Layer& layer, int x, int y) {
  x -= layer.box.left;
  y -= layer.box.top;
  const int top = max(y, 0);
  const int last = min(y + kSquareSide, layer.mask.height) - 1;
  if (layer.mask_dtype != DType::uint8 || !padded_rows_of(layer, x).contains(top) ||
      !padded_rows_of(layer, x + kPatchWidth).contains(last)) {
    return false;
  }
  // The bytes outside the row count as nonzero.
  const u64 outside =
      ~((~u64{0} << 8 * max(-x, 0)) & (~u64{0} >> 8 * max(x + kSquareSide - layer.mask.width, 0)));
  u32 borrows = 0;  // A byte's top bit is set only if its word has a byte of 0.
#pragma unroll
  for (int row = 0; row < kSquareSide; ++row) {
    const Words<2> words = load_words<2>(layer.mask.row(min(top + row, last)) + x);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const u32 word = words.of[i] | static_cast<u32>(outside >> 32 * i);
      borrows |= (word - 0x01010101) & ~word;
    }
  }
  return (borrows & 0x80808080) == 0;
}

struct Magnitudes {
  u32 color = 0;
  u32 alpha = 0;
};

template <int kColors>
__device__ __forceinline__ Magnitudes max_magnitudes(const Quad<kColors>& quad, int pixel,
                                                     int colors) {
  Magnitudes result;
#pragma unroll
  for (int c = 0; c < kColors; ++c) {
    const u32 bits = magnitude_bits(quad.of[c][pixel]);
    result.color = max(result.color, c < colors ? bits : 0);
    result.alpha = max(result.alpha, c < colors ? 0 : bits);
  }
  return result;
}

// Each member has a bit for each of four pixels where another layer has weight.
struct Matches {
  u32 not_far_brighter = 0;
  u32 identical = 0;
};

template <int kColors>
__device__ __forceinline__ void add_matches(Matches& matches, const Quad<kColors>& pixels,
                                            const Quad<kColors>& other, u32 weighted, int colors) {
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    const Magnitudes own = max_magnitudes(pixels, i, colors);
    const Magnitudes others = max_magnitudes(other, i, colors);
    bool is_same = true;
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      is_same = is_same && pixels.of[c][i] == other.of[c][i];
    }
    const bool is_darker =
        is_far_darker(own.color, others.color) || is_far_darker(own.alpha, others.alpha);
    matches.not_far_brighter |= is_darker ? 0 : weighted & 1U << i;
    matches.identical |= is_same ? weighted & 1U << i : 0;
  }
}

template <class Source>
__device__ __forceinline__ Matches match_other_layers(const Pass& pass, u32 current, int x, int y,
                                                      const Quad<Source::kColors>& pixels) {
  const int cell = pass.cells.at(x, y);
  const u32 end = pass.cells.starts[cell + 1];
  Matches matches;
#pragma unroll 1
  for (u32 entry = pass.cells.starts[cell]; entry < end; ++entry) {
    const u32 index = pass.cells.layers[entry];
    if (index != current && pass.layers[index].box.intersects({x, y, x + kPatchWidth, y + 1})) {
      const Source other(pass, pass.fine, index, x);
      const auto row = other.fetch(pass, y);
      add_matches(matches, pixels, Source::colors(row), weighted_bits(other.weights(row)),
                  num_color_channels(Source::channels(pass)));
    }
  }
  return matches;
}

constexpr u32 kSquareLanes = kSquareSide * kSquareSide / kPatchWidth;

// Each half of the warp writes the bitmaps of a square, if it has one. Returns whether the lane has
// seen a masked pixel.
template <class Source>
__device__ __forceinline__ bool read_square(const Pass& pass, const Layer& layer,
                                            const SquareRef& ref, bool has_square) {
  const auto quad = static_cast<int>(threadIdx.x % kSquareLanes);
  const int x = ref.column * kSquareSide + quad % 2 * kPatchWidth;
  const int y = has_square ? ref.row * kSquareSide + quad / 2 : -1;
  const Source source(pass, pass.fine, ref.layer, x);
  const auto row = source.fetch(pass, y);
  const u32 inside = weighted_bits(Source::inside(row));
  const u32 masked = inside & ~weighted_bits(source.weights(row));
  const Matches matches =
      masked == 0 ? Matches{}
                  : match_other_layers<Source>(pass, ref.layer, x, y, Source::colors(row));
  // The first of a row's two lanes writes its byte of each bitmap.
  const u32 own =
      masked | (masked & ~matches.not_far_brighter) << 8 | (masked & matches.identical) << 16;
  const u32 both = own | gpu::shuffle(own, threadIdx.x ^ 1) << kPatchWidth;
  if (has_square && quad % 2 == 0) {
    auto* bytes = reinterpret_cast<u8*>(&pass.squares[square_index(layer, ref.column, ref.row)]);
#pragma unroll
    for (u32 i = 0; i < sizeof(SquareBits) / sizeof(u64); ++i) {
      bytes[i * sizeof(u64) + quad / 2] = static_cast<u8>(both >> 8 * i);
    }
  }
  return masked != 0;
}

// A thread tests one square. The warp then reads those that may have masked pixels, two at a time.
template <class Source>
__global__ void __launch_bounds__(kThreads)
    read_squares(gpu::DependentLaunch start, const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
  start.wait();
  const SquareRef ref = this_square(pass, layers, workspace);
  const Layer layer = pass.layers[ref.layer];
  bool is_pending = ref.column < squares_of(layer.box).right;
  if (is_pending && is_known_unmasked(layer, ref.column * kSquareSide, ref.row * kSquareSide)) {
    pass.squares[square_index(layer, ref.column, ref.row)] = {};
    is_pending = false;
  }
  bool has_masked = false;
#pragma unroll 1
  for (u32 lanes = __ballot_sync(gpu::kAllLanes, is_pending); lanes != 0;) {
    const u32 later = lanes & (lanes - 1);
    const u32 own = threadIdx.x % gpu::kWarpSize < kSquareLanes ? lanes : later;
    has_masked |= read_square<Source>(
        pass, layer, gpu::shuffle(ref, __ffs(static_cast<int>(own)) - 1), own != 0);
    lanes = later & (later - 1);
  }
  if (has_masked && !layer.has_masked_pixels) {
    // The layer table belongs to this call, so the kernel may write to it.
    const_cast<Layer*>(pass.layers)[ref.layer].has_masked_pixels = true;
  }
}

__global__ void __launch_bounds__(kThreads)
    mark_squares(gpu::DependentLaunch start, const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
  start.wait();
  const SquareRef ref = this_square(pass, layers, workspace);
  const Layer layer = pass.layers[ref.layer];
  if (layer.has_masked_pixels && ref.column < squares_of(layer.box).right) {
    mark_square(pass, layer, ref.column, ref.row);
  }
}

}  // namespace find_fringes_kernel

void find_fringes(const Pass& pass, const gpu::BatchParams<u32>& layers, gpu::Workspace workspace,
                  Stream stream) {
  using namespace find_fringes_kernel;
  const auto grid = gpu::user_stream_grid(layers.blocks, kThreads);
  Pass unmarked = pass;
  unmarked.marks = nullptr;
  with_image_source(pass, [&](auto source) {
    gpu::launch_dependent(read_squares<typename decltype(source)::type>, grid, stream, unmarked,
                          layers, workspace);
  });
  gpu::launch_dependent(mark_squares, grid, stream, pass, layers, workspace);
}

}  // namespace pixrush::ops::blend
