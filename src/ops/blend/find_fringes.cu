// Before the way down: which hidden pixels of each layer are ground, and which pixels are near it.
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace find_fringes_kernel {

struct SquareRef {
  u32 layer;
  int column;  // It is past the layer's last for a thread without a square.
  int row;
};

__device__ __forceinline__ SquareRef this_square(const Pass& pass,
                                                 const gpu::BatchParams<u32>& layers,
                                                 gpu::Workspace workspace) {
  const auto [index, block] = layers.share(workspace, blockIdx.x);
  const Box squares = squares_of(pass.layers[index].box);
  const u32 line = block * (kThreads / kSquaresAcross) + threadIdx.x / kSquaresAcross;
  const u32 column = line / squares.height() * kSquaresAcross + threadIdx.x % kSquaresAcross;
  return {index, squares.left + static_cast<int>(column),
          squares.top + static_cast<int>(line % squares.height())};
}

// A quick test of the square at a pixel, with all its loads under way at once. It holds only for
// masks of bytes, and squares within their layer.
__device__ __forceinline__ bool surely_hides_nothing(const Layer& layer, int x, int y) {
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

struct Peaks {
  u32 color = 0;
  u32 alpha = 0;
};

template <int kMax>
__device__ __forceinline__ Peaks peaks_of(const Quad<kMax>& quad, int pixel, int colors) {
  Peaks peaks;
#pragma unroll
  for (int c = 0; c < kMax; ++c) {
    const u32 bits = magnitude_bits(quad.of[c][pixel]);
    peaks.color = max(peaks.color, c < colors ? bits : 0);
    peaks.alpha = max(peaks.alpha, c < colors ? 0 : bits);
  }
  return peaks;
}

// Which of four pixels are ground, if they are hidden.
template <class Source>
__device__ __forceinline__ u32 ground_bits(const Pass& pass, const Source& source, u32 index, int x,
                                           int y) {
  const int colors = colors_among(Source::channels(pass));
  const auto own = source.colors(pass, x, y);
  return ~shown_elsewhere<Source>(pass, index, x, y, [&](const auto& other, int pixel) {
    const Peaks ours = peaks_of(own, pixel, colors);
    const Peaks theirs = peaks_of(other, pixel, colors);
    return !is_far_darker(ours.color, theirs.color) && !is_far_darker(ours.alpha, theirs.alpha);
  });
}

template <class Source>
__device__ __forceinline__ Square read_square(const Pass& pass, const Source& source,
                                              const SquareRef& at) {
  const int left = at.column * kSquareSide;
  const int top = at.row * kSquareSide;
#pragma unroll 1
  for (int y = top; y < top + kSquareSide; ++y) {
    source.prefetch(pass, max(left, source.box().left), y);
  }
  const u64 inside = pixels_within(source.box(), at.column, at.row);
  Square square{};
#pragma unroll 1
  for (int bit = 0; bit < kSquareSide * kSquareSide; bit += kPatchWidth) {
    const int x = left + bit % kSquareSide;
    const int y = top + bit / kSquareSide;
    const u64 hidden = inside >> bit & 0xF & ~shown_bits(source.weights(pass, x, y));
    if (hidden != 0) {
      square.hidden |= hidden << bit;
      square.ground |= (hidden & ground_bits(pass, source, at.layer, x, y)) << bit;
    }
  }
  return square;
}

template <class Source>
__global__ void __launch_bounds__(kThreads)
    read_squares(const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
  const SquareRef at = this_square(pass, layers, workspace);
  const Source source(pass, at.layer);
  if (at.column < squares_of(source.box()).right) {
    const Square square =
        surely_hides_nothing(source.layer, at.column * kSquareSide, at.row * kSquareSide)
            ? Square{}
            : read_square(pass, source, at);
    pass.squares[square_index(source.layer, at.column, at.row)] = square;
    if (square.hidden != 0 && !source.layer.hides_pixels) {
      const_cast<Layer*>(pass.layers)[at.layer].hides_pixels =
          true;  // The table is the call's own.
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    mark_squares(const __grid_constant__ Pass pass,
                 const __grid_constant__ gpu::BatchParams<u32> layers, gpu::Workspace workspace) {
  const SquareRef at = this_square(pass, layers, workspace);
  const Layer layer = pass.layers[at.layer];
  if (layer.hides_pixels && at.column < squares_of(layer.box).right) {
    mark_square(pass, layer, at.column, at.row);
  }
}

}  // namespace find_fringes_kernel

void find_fringes(const Pass& pass, const gpu::BatchParams<u32>& layers, gpu::Workspace workspace,
                  Stream stream) {
  using namespace find_fringes_kernel;
  const auto grid = gpu::callers_grid(layers.blocks, kThreads);
  with_images(pass, [&](auto source) {
    gpu::launch(read_squares<typename decltype(source)::type>, grid, stream, pass, layers,
                workspace);
  });
  gpu::launch(mark_squares, grid, stream, pass, layers, workspace);
}

}  // namespace pixrush::ops::blend
