// What a lossless file holds for a sample (T.81 H.1.2). For host and device.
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
  // It wraps at 65,536, whatever the depth.
  PIXRUSH_HOST_DEVICE Difference(int sample, int prediction) {
    const int wrapped = static_cast<i16>(sample - prediction);
    category = width_in_bits(wrapped < 0 ? -wrapped : wrapped);
    value = (wrapped + (wrapped >> 31)) & ~(~0U << category % 16);
  }

  u32 category;
  u32 value;  // The bits that follow its code. Category 16 has one difference, and so none.
};

}  // namespace pixrush::jpeg::encoder
