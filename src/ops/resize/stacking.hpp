// The last step of a load: from resized pictures to the rows of a tensor. For host and
// device.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::ops::resize {

enum class RowState : u8 { missing, plain, flipped };

// The shape of a row, and where its samples go.
struct RowFormat {
  u32 width;
  u32 height;
  u32 channels;
  u32 sample_bytes;
  u32 pixel_step;  // In samples.
  u32 channel_step;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 pixels() const { return width * height; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t samples() const { return size_t{pixels()} * channels; }
};

// What becomes of a sample, in the floats of torchvision's ToTensor and Normalize.
struct Normalization {
  float mean[4];
  float deviation[4];
  DType dtype;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 bits_of(u32 sample, u32 largest, u32 channel) const {
    if (dtype == DType::uint8 || dtype == DType::uint16) {
      return sample;
    }
    const float value = (static_cast<float>(sample) / static_cast<float>(largest) - mean[channel]) /
                        deviation[channel];
    return dtype == DType::float16 ? to_half(value).bits : bits_as<u32>(value);
  }
};

struct Stacking {
  RowFormat format;
  gpu::Offset<u8> pictures;  // One for each row, `picture_bytes` apart.
  size_t picture_bytes;
  gpu::Offset<RowState> states;
  gpu::Offset<u32> values;  // For each channel and byte, the bits of what it becomes.
  // If any picture is of `uint16`: for each of those its largest sample, and for the others 0.
  gpu::Offset<u16> largests;
  bool has_deep_rows;
  Normalization normalization;
  u8* rows;
  u32 count;
};

PIXRUSH_NEEDS_CUDA(void stack(const Stacking& job, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::resize
