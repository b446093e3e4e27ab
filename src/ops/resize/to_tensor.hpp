// The last step of a load, which converts the resized images to a batch tensor.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::ops::resize {

enum class ImageState : u8 { missing, unflipped, flipped };

// The shape and the strides of one image in the tensor.
struct TensorFormat {
  u32 width;
  u32 height;
  u32 channels;
  u32 sample_bytes;
  u32 pixel_stride;  // Both strides are in samples.
  u32 channel_stride;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 pixels() const { return width * height; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t samples() const { return size_t{pixels()} * channels; }
};

// Converts a sample with the float arithmetic of torchvision's ToTensor and Normalize.
struct Normalization {
  float mean[4];
  float stddev[4];
  DType dtype;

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
  u8* tensor;
  u32 count;
};

PIXRUSH_NEEDS_CUDA(void to_tensor(const ToTensorJob& job, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::resize
