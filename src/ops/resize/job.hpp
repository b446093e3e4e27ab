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

// ---- The last step of a load, which converts the resized images to a batch tensor

enum class ImageState : u8 { missing, unflipped, flipped };

// The shape and the strides of one image in the tensor.
struct TensorFormat {
  u32 width;
  u32 height;
  u32 channels;
  u32 sample_bytes;
  u32 pixel_stride;  // Both strides are in samples.
  u32 channel_stride;

  bool operator==(const TensorFormat&) const = default;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 pixels() const { return width * height; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t samples() const { return size_t{pixels()} * channels; }
};

// Converts a sample with the float arithmetic of torchvision's ToTensor and Normalize.
struct Normalization {
  float mean[4];
  float stddev[4];
  DType dtype;

  bool operator==(const Normalization&) const = default;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 bits_of(u32 sample, u32 max_value, u32 channel) const {
    if (dtype == DType::uint8 || dtype == DType::uint16) {
      return sample;
    }
    const float value =
        (static_cast<float>(sample) / static_cast<float>(max_value) - mean[channel]) /
        stddev[channel];
    return dtype == DType::float16 ? to_half(value).bits : bits_as<u32>(value);
  }
};

struct ToTensorJob {
  TensorFormat format;
  gpu::Offset<u8> images;  // The resized images, `image_bytes` apart.
  size_t image_bytes;
  gpu::Offset<ImageState> states;
  gpu::Offset<u32> lut;  // The output bits for each channel and 8-bit value.
  // If `has_16_bit`, this holds the maximum sample of each `uint16` image, and 0 for other images.
  gpu::Offset<u16> max_values;
  bool has_16_bit;
  Normalization normalization;
  gpu::Offset<u8*> outputs;
  u32 count;
};

PIXRUSH_NEEDS_CUDA(void to_tensor(const ToTensorJob& job, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::resize
