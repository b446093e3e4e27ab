// The image view that an operator's CPU and CUDA engines share.
#pragma once

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::ops {

// Rows of interleaved samples. They are aligned only to the size of a sample.
struct Rows {
  u8* data;
  size_t pitch_bytes;
  int width;
  int height;

  template <class Sample = u8>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Sample* row(int y) const {
    return reinterpret_cast<Sample*>(data + y * pitch_bytes);
  }
};

inline Rows rows_of(const ImageView& view) {
  return {static_cast<u8*>(view.data), static_cast<size_t>(view.pitch_bytes), view.width,
          view.height};
}

}  // namespace pixrush::ops
