// The last step of a load: from resized pictures of bytes to the rows of a tensor. For host and
// device.
#pragma once

#include "gpu/offset.hpp"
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

struct Stacking {
  RowFormat format;
  gpu::Offset<u8> pictures;  // One for each row, without gaps.
  gpu::Offset<RowState> states;
  gpu::Offset<u32> values;  // For each channel and byte, the bits of what it becomes.
  u8* rows;
  u32 count;
};

void stack(const Stacking& job, gpu::Workspace workspace, Stream stream);

}  // namespace pixrush::ops::resize
