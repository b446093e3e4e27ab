// The parameters of the colour conversion's kernel.
#pragma once

#include <compare>

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/color/conversion.hpp"

namespace pixrush::ops::color {

constexpr u32 kBlockWarps = 4;
// A warp converts a tile of one row that has this many bytes in each channel. For `nv12` it also
// converts the row below.
constexpr int kTileBytes = 512;

// How an image's samples lie, beyond what its rows say.
struct Strides {
  std::ptrdiff_t channel_bytes;  // This is 0 if the channels are interleaved.
  std::ptrdiff_t stack_bytes;
};

struct ConversionJob {
  Conversion conversion;
  Strides in;
  Strides out;
  u32 tiles_across;
  u32 tiles;
};

// What the jobs of one launch have in common.
struct Variant {
  DType dtype;
  Mode from;
  bool to_nv12;

  auto operator<=>(const Variant&) const = default;
};

PIXRUSH_NEEDS_CUDA(void convert(const gpu::BatchParams<ConversionJob>& batch,
                                const Variant& variant, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::color
