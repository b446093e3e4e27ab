// A sine that gives the same bits on the host and the GPU, whose libraries differ.
//
// Like the C library's sine, which Pillow calls, it nearly always returns the nearest double. Where
// the two differ in the last place, about one weight in 2^30 would round differently.
#pragma once

#include <cmath>

#include "core/base.hpp"

namespace pixrush::ops::resize {

// Evaluates the Taylor series at angle + tail, with the two leading terms in double-double
// precision. The angle is at most pi / 4, and `tail` is a small correction to it.
PIXRUSH_HOST_DEVICE double sine_series(double angle, double tail) {
  constexpr double kSixth = 1.0 / 6;
  constexpr double kSixthTail = kSixth * 0x1p-54;
  const double square = angle * angle;
  const double cube = square * angle;
  const double cube_tail = fma(square, angle, -cube) + fma(angle, angle, -square) * angle;
  const double second = cube * kSixth;
  const double second_tail = fma(cube, kSixth, -second) + (cube_tail * kSixth + cube * kSixthTail);
  double series = -1 / 121645100408832000.0;  // 19!
  series = fma(series, square, 1 / 355687428096000.0);
  series = fma(series, square, -1 / 1307674368000.0);
  series = fma(series, square, 1 / 6227020800.0);
  series = fma(series, square, -1 / 39916800.0);
  series = fma(series, square, 1 / 362880.0);
  series = fma(series, square, -1 / 5040.0);
  series = fma(series, square, 1 / 120.0);
  const double lead = angle - second;
  const double slope = 1 - square * (0.5 - square * (1.0 / 24));
  return lead + ((angle - lead - second - second_tail) + tail * slope + series * square * cube);
}

PIXRUSH_HOST_DEVICE double cosine_series(double angle, double tail) {
  const double square = angle * angle;
  const double square_tail = fma(angle, angle, -square) + 2 * angle * tail;
  double series = -1 / 6402373705728000.0;  // 18!
  series = fma(series, square, 1 / 20922789888000.0);
  series = fma(series, square, -1 / 87178291200.0);
  series = fma(series, square, 1 / 479001600.0);
  series = fma(series, square, -1 / 3628800.0);
  series = fma(series, square, 1 / 40320.0);
  series = fma(series, square, -1 / 720.0);
  series = fma(series, square, 1 / 24.0);
  const double lead = 1 - square * 0.5;
  const double slope = 0.5 - square * (1.0 / 12);
  return lead + ((1 - lead - square * 0.5) - square_tail * slope + series * square * square);
}

// The angle must lie between 0 and 3 pi.
PIXRUSH_HOST_DEVICE double sine(double angle) {
  constexpr double kHalfPi = 0x1.921FB54442D18p0;
  constexpr double kHalfPiTail = 0x1.1A62633145C07p-54;
  const auto quadrant = static_cast<int>(floor(angle * (1 / kHalfPi) + 0.5));
  const double multiple = -quadrant;
  const double reduced = fma(multiple, kHalfPi, angle);  // This is exact.
  const double tail = multiple * kHalfPiTail;
  const double value =
      quadrant % 2 == 0 ? sine_series(reduced, tail) : cosine_series(reduced, tail);
  return (quadrant & 2) == 0 ? value : -value;
}

}  // namespace pixrush::ops::resize
