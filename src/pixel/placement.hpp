// Where a decoder puts its pixels. The host and the device share this header.
#pragma once

#include "core/base.hpp"
#include "gpu/device/offset.hpp"
#include "pixrush/image.hpp"

namespace pixrush::pixel {

struct Point {
  int x;
  int y;
};

// The combined orientation and crop, which map each output pixel to a stored pixel.
struct Placement {
  Point origin;
  Point across;  // The step in the stored image from one output column to the next.
  Point down;    // The step in the stored image from one output row to the next.

  [[nodiscard]] PIXRUSH_HOST_DEVICE Point source_of(int x, int y) const {
    return {origin.x + x * across.x + y * down.x, origin.y + x * across.y + y * down.y};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_upright() const { return across.x == 1 && down.y == 1; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_transposed() const { return across.x == 0; }
};

// The colour over which an image with alpha is composited, from 0 to 255.
struct Background {
  u8 rgb[3];
  bool is_set;  // If this is false, alpha is dropped.
};

struct Target {
  // The rows run from top to bottom. They are interleaved, or for the kernels they may be planar.
  ImageView view;
  Mode mode = Mode::rgb;  // The mode is never `native`.
  int bits = 8;

  Placement placement{};
  PlaneGeometry geometry{};  // The planes of a planar mode, in which `view` is the whole buffer.
  Background background{};   // This is set only if the file has alpha and the mode has none.

  // Returns whether each of several channels has a plane of its own.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_channel_planes() const {
    return view.channels > 1 && view.channel_stride_bytes != (view.dtype == DType::uint8 ? 1 : 2);
  }
};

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
