// An image as a kernel's job names it: interleaved or planar, in the workspace or elsewhere, and
// possibly the first of a stack.
#pragma once

#include "core/views.hpp"
#include "gpu/device/offset.hpp"
#include "ops/rows.hpp"
#include "pixrush/options.hpp"

namespace pixrush::ops {

// Strides are added modulo 2^64, so those of channels and of a stack may be negative.
struct ImageRef {
  size_t address;  // An address, or an offset in the workspace.
  size_t pitch_bytes;
  size_t channel_stride_bytes;
  size_t stack_stride_bytes;
  int width;
  int height;
  u8 pixel_stride_bytes;
  bool is_in_workspace;

  // Returns the rows of the first channel.
  [[nodiscard]] PIXRUSH_HOST_DEVICE Rows resolve(gpu::Workspace workspace, u32 repeat) const {
    const size_t base = is_in_workspace ? reinterpret_cast<size_t>(workspace.base) : 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* const data = reinterpret_cast<u8*>(base + address + repeat * stack_stride_bytes);
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(data));
#endif
    return {data, pitch_bytes, width, height};
  }

  // Returns the address of a channel's sample, given that of the first channel's.
  template <class Byte>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Byte* in_channel(Byte* first, int index) const {
    return first + static_cast<std::ptrdiff_t>(index * channel_stride_bytes);
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_interleaved(int channels, size_t sample_bytes) const {
    return pixel_stride_bytes == channels * sample_bytes &&
           (channels == 1 || channel_stride_bytes == sample_bytes);
  }
  // The result is a multiple of a power of two if all rows of the first channel start at one.
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t row_address_bits() const {
    return address | pitch_bytes | stack_stride_bytes;
  }

  [[nodiscard]] ImageRef channel(int index) const {
    ImageRef part = *this;
    part.address += index * channel_stride_bytes;
    return part;
  }
  [[nodiscard]] ImageRef region(int left, int top, int columns, int rows) const {
    ImageRef part = *this;
    part.address += top * pitch_bytes + static_cast<size_t>(left) * pixel_stride_bytes;
    part.width = columns;
    part.height = rows;
    return part;
  }
  [[nodiscard]] ImageRef region(const Crop& box) const {
    return region(box.left, box.top, box.right - box.left, box.bottom - box.top);
  }
};

// Several kernels give a thread a quad, which is this many pixels of a row.
constexpr int kQuadPixels = 4;

PIXRUSH_HOST_DEVICE size_t quads_in(const ImageRef& image) {
  return divide_up<size_t>(image.width, kQuadPixels) * image.height;
}

// The view has interleaved or planar rows.
inline ImageRef ref_of(const ImageView& view, std::ptrdiff_t stack_stride_bytes = 0) {
  return {reinterpret_cast<size_t>(view.data),
          static_cast<size_t>(view.pitch_bytes),
          static_cast<size_t>(view.channel_stride_bytes),
          static_cast<size_t>(stack_stride_bytes),
          view.width,
          view.height,
          static_cast<u8>(has_interleaved_rows(view) ? view.pixel_bytes() : size_of(view.dtype)),
          false};
}

}  // namespace pixrush::ops
