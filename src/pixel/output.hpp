// Where a decoder's kernels put an image. The host and the device share this header.
#pragma once

#include "gpu/device/offset.hpp"
#include "pixel/placement.hpp"

namespace pixrush::pixel {

struct Output {
  Target target;
  gpu::Offset<u8> staged;  // This region is used if the target's `data` is null.

  [[nodiscard]] PIXRUSH_HOST_DEVICE u8* memory(gpu::Workspace workspace) const {
    void* data = target.view.data;
    return data != nullptr ? static_cast<u8*>(data) : workspace[staged];
  }
};

// One thread block composes a strip of output pixels.
constexpr int kStripWidth = 256;
constexpr int kStripHeight = 32;

inline u32 strips_of(const Target& target) {
  return divide_up(target.view.width, kStripWidth) * divide_up(target.view.height, kStripHeight);
}

// One file as a decoder's GPU plan receives it.
template <class Header>
struct DecodeInput {
  const Header* header;
  Output output;
  bool pinned;  // Whether the file's bytes are in pinned memory.
};

}  // namespace pixrush::pixel
