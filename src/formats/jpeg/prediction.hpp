// The predictors and differences of lossless JPEG (T.81 H.1.2), for host and device.
#pragma once

#include "core/base.hpp"

namespace pixrush::jpeg {

// T.81 table H.1. The first row of a restart interval uses predictor 1, and the first column 2.
PIXRUSH_HOST_DEVICE int predict(int predictor, int left, int above, int above_left) {
  switch (predictor) {
    case 1:
      return left;
    case 2:
      return above;
    case 3:
      return above_left;
    case 4:
      return left + above - above_left;
    case 5:
      return left + ((above - above_left) >> 1);
    case 6:
      return above + ((left - above_left) >> 1);
    default:
      return (left + above) >> 1;
  }
}

// Returns the prediction for the first sample of a restart interval.
PIXRUSH_HOST_DEVICE int first_prediction(int bits, int point_transform) {
  return 1 << (bits - point_transform - 1);
}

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

}  // namespace pixrush::jpeg
