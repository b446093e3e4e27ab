#pragma once

#include "core/samples.hpp"

namespace pixrush::ops {

// Returns the full-scale sample value, which means white, opaque, or a mask's full weight.
inline int full_sample(DType dtype, int bits) {
  if (is_floating(dtype)) {
    return 1;
  }
  return dtype == DType::int16 ? kMaxSample<i16> : (1 << bits) - 1;
}

}  // namespace pixrush::ops
