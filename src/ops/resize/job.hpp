// What the kernels are given. For host and device.
#pragma once

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/resize/axis.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

constexpr u32 kThreads = 128;

// Rows in anyone's memory, or, without `data`, in the workspace.
struct Sheet {
  Rows rows;
  size_t offset_bytes = 0;  // From the one or the other.

  [[nodiscard]] PIXRUSH_HOST_DEVICE Rows in(gpu::Workspace workspace) const {
    return {(rows.data != nullptr ? rows.data : workspace.base) + offset_bytes, rows.pitch_bytes,
            rows.width, rows.height};
  }
};

// The weights of four taps, which are 0 past a result's last. Either floats, or the low, middle and
// high bytes of integers, each with a word to themselves.
struct alignas(16) Weights {
  u32 words[4];
};
constexpr int kGroupTaps = 4;

struct Table {
  gpu::Offset<Taps> taps;
  gpu::Offset<Weights> weights;  // The first group of all results, then the second, and so on.
};

struct Weighing {
  Axis axis;
  Table table;
  bool for_bytes;
};

// One axis of one image. The other has the same size on both sides.
struct Pass {
  Sheet in;
  Sheet out;
  Table table;
  float largest;  // For floats: what the results are held to.
  DType out_dtype;
  u8 channels;
  bool premultiplies;  // What it reads.
  bool unmultiplies;   // What it writes.
  u8 padding_bytes;    // After each row of bytes, to be written since the next pass loads them too.
};

// What the passes of one launch have in common.
struct PassKind {
  bool is_across;
  bool is_bytes;
  DType in_dtype;
  int channels;  // 0 if the kernel takes any.
};

// On bytes, a warp of a pass across makes so many rows of 32 pixels, and a thread of a pass down so
// many rows of so many bytes. With fewer, finding its place is much of a thread's work.
constexpr int kAcrossRows = 8;
constexpr int kDownRows = 4;
constexpr int kDownBytes = 8;

PIXRUSH_HOST_DEVICE size_t threads_of(const Pass& pass, PassKind kind) {
  const size_t width = pass.out.rows.width;
  const size_t height = pass.out.rows.height;
  if (!kind.is_bytes) {
    return width * height;
  }
  return kind.is_across
             ? round_up(width, 32) * divide_up(height, kAcrossRows)
             : divide_up(width * pass.channels, kDownBytes) * divide_up(height, kDownRows);
}

// Fills a canvas, except where its picture lies.
struct Padding {
  Sheet canvas;
  int left;
  int top;
  int right;
  int bottom;
  u32 pixel_bytes;
  u8 fill[16];
};

using Weighings = gpu::BatchParams<Weighing>;
using Passes = gpu::BatchParams<Pass>;
using Paddings = gpu::BatchParams<Padding>;

PIXRUSH_NEEDS_CUDA(void weigh(const Weighings& all, gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void mix_bytes(const Passes& all, PassKind kind, gpu::Workspace workspace,
                                  Stream stream));
PIXRUSH_NEEDS_CUDA(void mix_floats(const Passes& all, PassKind kind, gpu::Workspace workspace,
                                   Stream stream));
PIXRUSH_NEEDS_CUDA(void pad(const Paddings& all, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::resize
