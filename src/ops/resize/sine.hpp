// A sine that gives the same bits on the host and the GPU, whose libraries differ.
//
// Like the C library's, which Pillow calls, it is nearly always the nearest double. Where the two
// differ in the last place, one weight in some 2^30 would round otherwise.
#pragma once

#include <cmath>

#include "core/base.hpp"

namespace pixrush::ops::resize {

// Taylor's series, with the two leading terms in twice the precision. `rest` is a small part of the
// angle, which is at most pi / 4.
PIXRUSH_HOST_DEVICE double small_sine(double angle, double rest) {
  constexpr double kSixth = 1.0 / 6;
  constexpr double kSixthRest = kSixth * 0x1p-54;
  const double square = angle * angle;
  const double cube = square * angle;
  const double cube_rest = fma(square, angle, -cube) + fma(angle, angle, -square) * angle;
  const double second = cube * kSixth;
  const double second_rest = fma(cube, kSixth, -second) + (cube_rest * kSixth + cube * kSixthRest);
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
  return lead + ((angle - lead - second - second_rest) + rest * slope + series * square * cube);
}

PIXRUSH_HOST_DEVICE double small_cosine(double angle, double rest) {
  const double square = angle * angle;
  const double square_rest = fma(angle, angle, -square) + 2 * angle * rest;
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
  return lead + ((1 - lead - square * 0.5) - square_rest * slope + series * square * square);
}

// For angles from 0 to 3 pi.
PIXRUSH_HOST_DEVICE double sine(double angle) {
  constexpr double kQuarterTurn = 0x1.921FB54442D18p0;
  constexpr double kQuarterTurnRest = 0x1.1A62633145C07p-54;
  const auto quarters = static_cast<int>(floor(angle * (1 / kQuarterTurn) + 0.5));
  const double turned = -quarters;
  const double small = fma(turned, kQuarterTurn, angle);  // It is exact.
  const double rest = turned * kQuarterTurnRest;
  const double value = quarters % 2 == 0 ? small_sine(small, rest) : small_cosine(small, rest);
  return (quarters & 2) == 0 ? value : -value;
}

}  // namespace pixrush::ops::resize
