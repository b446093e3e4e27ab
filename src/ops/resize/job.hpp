// The parameters and launchers of the resize kernels.
#pragma once

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/resize/axis.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

constexpr u32 kThreads = 128;

// Rows at any device address, or in the workspace if `rows.data` is null.
struct RowsRef {
  Rows rows;
  size_t offset_bytes = 0;  // The offset from `rows.data` or from the workspace's base.

  [[nodiscard]] PIXRUSH_HOST_DEVICE Rows resolve(gpu::Workspace workspace) const {
    return {(rows.data != nullptr ? rows.data : workspace.base) + offset_bytes, rows.pitch_bytes,
            rows.width, rows.height};
  }
};

// The weights of four taps, padded with zeros past a pixel's last tap. The words are either four
// floats, or the low, middle and high bytes of four fixed-point weights.
struct alignas(16) WeightGroup {
  u32 words[4];
};
constexpr int kGroupTaps = 4;

struct CoeffsTable {
  gpu::Offset<Taps> taps;
  // The first group of every output pixel, then the second group of every pixel, and so on.
  gpu::Offset<WeightGroup> weights;
};

struct CoeffsJob {
  Axis axis;
  CoeffsTable table;
  bool for_bytes;
};

// The resampling of one image along one axis. The size along the other axis does not change.
struct Pass {
  RowsRef in;
  RowsRef out;
  CoeffsTable table;
  float max_value;  // The upper limit of the results, in a pass on floats.
  DType out_dtype;
  u8 channels;
  bool premultiplies;    // Whether the input is premultiplied as it is read.
  bool unpremultiplies;  // Whether the output is unpremultiplied as it is written.
  // The padding after each row of bytes. It must be written, since the next pass loads it too.
  u8 padding_bytes;
};

// What the passes of one launch have in common.
struct PassKind {
  bool is_horizontal;
  bool is_bytes;
  DType in_dtype;
  int channels;  // 0 if the kernel takes any number of channels.
};

// On bytes, a warp of the horizontal pass computes kHorizontalRows rows of 32 pixels, and a thread
// of the vertical pass computes kVerticalRows rows of kVerticalBytes bytes. With fewer rows, index
// arithmetic is much of a thread's work.
constexpr int kHorizontalRows = 8;
constexpr int kVerticalRows = 4;
constexpr int kVerticalBytes = 8;

PIXRUSH_HOST_DEVICE size_t threads_of(const Pass& pass, PassKind kind) {
  const size_t width = pass.out.rows.width;
  const size_t height = pass.out.rows.height;
  if (!kind.is_bytes) {
    return width * height;
  }
  return kind.is_horizontal
             ? round_up(width, 32) * divide_up(height, kHorizontalRows)
             : divide_up(width * pass.channels, kVerticalBytes) * divide_up(height, kVerticalRows);
}

// Fills a canvas outside the rectangle that the resized image covers.
struct PadJob {
  RowsRef canvas;
  int left;
  int top;
  int right;
  int bottom;
  u32 pixel_bytes;
  u8 fill[16];
};

using CoeffsBatch = gpu::BatchParams<CoeffsJob>;
using PassBatch = gpu::BatchParams<Pass>;
using PadBatch = gpu::BatchParams<PadJob>;

PIXRUSH_NEEDS_CUDA(void compute_coeffs(const CoeffsBatch& batch, gpu::Workspace workspace,
                                       Stream stream));
PIXRUSH_NEEDS_CUDA(void resample_bytes(const PassBatch& batch, PassKind kind,
                                       gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void resample_floats(const PassBatch& batch, PassKind kind,
                                        gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void pad(const PadBatch& batch, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::resize
