// How a load's resized images lie in its tensor, and how their samples are converted.
#pragma once

#include "core/samples.hpp"

namespace pixrush::ops::resize {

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
    if (dtype == DType::bfloat16) {
      return to_bfloat16(value);
    }
    return dtype == DType::float16 ? to_half(value).bits : bits_as<u32>(value);
  }
};

}  // namespace pixrush::ops::resize
