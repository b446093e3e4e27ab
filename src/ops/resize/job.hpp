// The parameters and launchers of the resize kernels.
#pragma once

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/image_ref.hpp"
#include "ops/resize/tensor.hpp"
#include "ops/resize/window.hpp"
#include "pixrush/operators.hpp"
#include "pixrush/options.hpp"

namespace pixrush::ops::resize {

constexpr u32 kThreads = 128;

// ---- The weights. A quad is four neighbouring source samples.

constexpr int kQuadSamples = 4;
// A fixed-point weight is three digits in base 256, since the tensor cores multiply bytes.
constexpr int kDigits = 3;
// The outputs of one matrix product. Lanes 4 g to 4 g + 3 hold the weights of pair g.
constexpr int kTileOutputs = 16;
// In the `chunks` format, a chunk is this many source rows.
constexpr int kChunkRows = 8;

enum class TableFormat : u8 {
  // Vectors of four floats as [quad][output]. An output's quads start at its first tap.
  floats,
  // Words of digits as [pair of outputs][quad][digit][output of the pair]. A pair's quads start
  // with the aligned one that holds Window::first_of() for the pair.
  quads,
  // Words of digits as [pair][chunk][digit][half of the chunk][output of the pair]. Chunks count
  // from Window::base() of a block's first row, and a pair starts with the one that holds its first
  // sample. Half h has rows 2 h + {1, 5, 0, 4}, as the fused kernel's horizontal pass leaves them.
  chunks,
};

struct CoeffsJob {
  Axis axis;
  gpu::Offset<u32> weights;
  gpu::Offset<Taps> taps;  // Only the format `floats` has these.
  int span;
  int quads;  // For each output.
  u16 block_rows;
  u8 lanes;  // The threads that share an output. This is a power of two, and at most a warp.
  TableFormat format;
  // Unsigned digits are those of four times the weight, so that a result is its sum's top byte.
  bool has_signed_digits;
  bool flips;
};

struct CoeffsLaunch {
  gpu::BatchParams<CoeffsJob> jobs;
  // The launch also fills a table with the normalised bits for each channel and 8-bit value.
  Normalization normalization;
  gpu::Offset<u32> lut;
  u32 lut_entries;
};

PIXRUSH_NEEDS_CUDA(void compute_coeffs(const CoeffsLaunch& launch, gpu::Workspace workspace,
                                       Stream stream));

// ---- One pass on bytes, for any scale. It reads interleaved rows, and writes to the workspace.

// A warp makes kTileOutputs columns of this many rows, or kTileOutputs rows of this many bytes.
constexpr int kHorizontalRows = 16;
constexpr int kVerticalBytes = 64;

struct BytePass {
  ImageRef in;
  ImageRef out;  // Its rows are aligned, and are padded to whole tiles.
  Window window;
  gpu::Offset<u32> weights;  // They have the format `quads`, and signed digits.
  int quads;
  u32 tiles_across;
  u32 tiles;
  bool premultiplies;
};

PIXRUSH_NEEDS_CUDA(void resample_bytes(const gpu::BatchParams<BytePass>& batch, bool is_horizontal,
                                       int channels, gpu::Workspace workspace, Stream stream));

// ---- One pass on any samples, as floats

struct FloatPass {
  ImageRef in;
  ImageRef out;
  gpu::Offset<u32> weights;
  gpu::Offset<Taps> taps;
  float max_value;       // The upper limit of the results.
  DType out_dtype;       // The type to which results are rounded, before any normalisation.
  bool premultiplies;    // Whether the input is premultiplied as it is read.
  bool unpremultiplies;  // Whether the output is unpremultiplied as it is written.
  bool normalizes;
  bool flips;
};

constexpr int kThreadPixels = 4;

// Returns the grid of threads that makes an image.
PIXRUSH_HOST_DEVICE Size float_pass_threads(const ImageRef& out, bool is_horizontal) {
  const auto parts = [](int count) { return (count - 1) / kThreadPixels + 1; };
  return is_horizontal ? Size{out.width, parts(out.height)} : Size{parts(out.width), out.height};
}

struct FloatLaunch {
  gpu::BatchParams<FloatPass> passes;
  Normalization normalization;
  DType in_dtype;
  int channels;
  bool is_horizontal;
};

PIXRUSH_NEEDS_CUDA(void resample_floats(const FloatLaunch& launch, gpu::Workspace workspace,
                                        Stream stream));

// ---- Filling a canvas outside the rectangle that the resized image covers

struct PadJob {
  ImageRef canvas;
  Crop covered;
  u32 fill[4];  // The bits for each channel.
  u8 channels;
  u8 sample_bytes;
};

PIXRUSH_NEEDS_CUDA(void pad(const gpu::BatchParams<PadJob>& batch, gpu::Workspace workspace,
                            Stream stream));

}  // namespace pixrush::ops::resize
