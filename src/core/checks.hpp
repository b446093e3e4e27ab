// Checks of settings and samples. They throw `invalid_argument`.
#pragma once

#include <bit>

#include "core/base.hpp"
#include "core/fail.hpp"

namespace pixrush {

inline void check_range(const char* name, int value, int least, int most) {
  if (value < least || value > most) {
    fail(ErrorKind::invalid_argument, name, " is ", value, ", and not from ", least, " to ", most);
  }
}

// `used_bits` is an image's samples, ORed.
inline void check_samples(u32 used_bits, int precision) {
  if (used_bits >> precision != 0) {
    fail(ErrorKind::invalid_argument, "the samples need ", std::bit_width(used_bits),
         " bits, and the file is to have ", precision);
  }
}

}  // namespace pixrush
