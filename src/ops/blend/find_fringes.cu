// The two passes of fringe.hpp, which run before the first reduce pass. They find the masked pixels
// of each layer that are background, and mark the pixels near those.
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
// succeed only for 8-bit masks, and for squares that lie wholly within their layer.
__device__ __forceinline__ bool is_known_unmasked(const Layer& layer, int x, int y) {
  const Rows& mask = layer.mask;
  x -= layer.box.left;
  y -= layer.box.top;
  const bool is_aligned = (bytes_past_word(mask.data) + x) % 4 == 0 && mask.pitch_bytes % 4 == 0;
  const int margin = is_aligned ? 0 : 3;
  if (layer.mask_dtype != DType::uint8 || x < margin || x + kSquareSide + margin > mask.width ||
      y < 0 || y + kSquareSide > mask.height) {
    return false;
  }
  u32 borrows = 0;  // A byte's top bit is set only if its word has a byte of 0.
#pragma unroll
  for (int row = 0; row < kSquareSide; ++row) {
    for (const u32 word : load_words<kSquareSide / 4>(mask.row(y + row) + x).of) {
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

// Returns a bit for each of four pixels that is background if it is masked.
template <class Source>
__device__ __forceinline__ u32 background_bits(const Pass& pass, const Source& source, u32 index,
                                               int x, int y) {
  const int colors = num_color_channels(Source::channels(pass));
  const auto pixels = source.colors(pass, x, y);
  return ~match_other_layers<Source>(pass, index, x, y, [&](const auto& other, int pixel) {
    const Magnitudes current = max_magnitudes(pixels, pixel, colors);
    const Magnitudes others = max_magnitudes(other, pixel, colors);
    return !is_far_darker(current.color, others.color) &&
           !is_far_darker(current.alpha, others.alpha);
  });
}

template <class Source>
__device__ __forceinline__ SquareBits read_square(const Pass& pass, const Source& source,
                                                  const SquareRef& ref) {
  const int left = ref.column * kSquareSide;
  const int top = ref.row * kSquareSide;
#pragma unroll 1
  for (int y = top; y < top + kSquareSide; ++y) {
    source.prefetch(pass, max(left, source.box().left), y);
  }
  const u64 inside = pixels_within(source.box(), ref.column, ref.row);
  SquareBits square{};
#pragma unroll 1
  for (int bit = 0; bit < kSquareSide * kSquareSide; bit += kPatchWidth) {
    const int x = left + bit % kSquareSide;
    const int y = top + bit / kSquareSide;
    const u64 masked = inside >> bit & 0xF & ~weighted_bits(source.weights(pass, x, y));
    if (masked != 0) {
      square.masked |= masked << bit;
      square.background |= (masked & background_bits(pass, source, ref.layer, x, y)) << bit;
    }
  }
  return square;
}

template <class Source>
__global__ void __launch_bounds__(kThreads)
    read_squares(const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
  const SquareRef ref = this_square(pass, layers, workspace);
  const Source source(pass, ref.layer);
  if (ref.column < squares_of(source.box()).right) {
    const SquareBits square =
        is_known_unmasked(source.layer, ref.column * kSquareSide, ref.row * kSquareSide)
            ? SquareBits{}
            : read_square(pass, source, ref);
    pass.squares[square_index(source.layer, ref.column, ref.row)] = square;
    if (square.masked != 0 && !source.layer.has_masked_pixels) {
      // The layer table belongs to this call, so the kernel may write to it.
      const_cast<Layer*>(pass.layers)[ref.layer].has_masked_pixels = true;
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    mark_squares(const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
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
  with_image_source(pass, [&](auto source) {
    gpu::launch(read_squares<typename decltype(source)::type>, grid, stream, pass, layers,
                workspace);
  });
  gpu::launch(mark_squares, grid, stream, pass, layers, workspace);
}

}  // namespace pixrush::ops::blend
