// The parameters and the launcher of the warp's kernel.
#pragma once

#include <compare>

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/image_ref.hpp"

namespace pixrush::ops::warp {

// How the coefficients a to h give the image's point for a pixel of the result.
enum class Mapping : u8 {
  affine,
  perspective,
  // (c, f) is the first pixel's point. Each pixel adds (a, d) to it, and each row (b, e).
  running_sum,
};

// What the jobs of one launch have in common.
struct Variant {
  u8 byte_channels;  // This is 0 unless the samples have 8 bits.
  u8 taps;

  auto operator<=>(const Variant&) const = default;
};

struct Spec {
  double matrix[8];
  u32 fill[4];      // The bits for each channel.
  float max_value;  // The upper limit of a mixed value.
  DType dtype;
  Mapping mapping;
  Variant variant;
  u8 channels;
  u8 sample_bytes;
  bool premultiplies;
};

struct WarpJob {
  ImageRef in;
  ImageRef out;
  Spec spec;
};

// A block makes one tile. Its warps have four rows each, so that a rotated image's pixels are near
// each other too.
constexpr int kTileWidth = 32;
constexpr int kTileHeight = 16;

PIXRUSH_NEEDS_CUDA(void warp_tiles(const gpu::BatchParams<WarpJob>& batch, Variant variant,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::warp
