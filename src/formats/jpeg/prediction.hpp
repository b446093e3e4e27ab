// The predictors of lossless JPEG, for host and device.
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

}  // namespace pixrush::jpeg
