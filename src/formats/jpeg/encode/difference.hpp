// The coded difference of a lossless sample (T.81 H.1.2), for host and device.
#pragma once

#include "formats/jpeg/prediction.hpp"

namespace pixrush::jpeg::encoder {

PIXRUSH_HOST_DEVICE u32 width_in_bits(u32 value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(value));
#else
  return value == 0 ? 0 : 32 - __builtin_clz(value);
#endif
}

struct Difference {
  // The difference wraps at 65,536 at any precision.
  PIXRUSH_HOST_DEVICE Difference(int sample, int prediction) {
    const int wrapped = static_cast<i16>(sample - prediction);
    category = width_in_bits(wrapped < 0 ? -wrapped : wrapped);
    value = (wrapped + (wrapped >> 31)) & ~(~0U << category % 16);
  }

  u32 category;
  // The extra bits after the code. Category 16 has only one difference, and so no extra bits.
  u32 value;
};

}  // namespace pixrush::jpeg::encoder
