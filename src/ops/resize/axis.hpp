// The taps and weights of each output pixel along one axis. The host and the device share this.
//
// The double arithmetic follows Pillow's operation for operation, since another order would round
// differently.
#pragma once

#include <cmath>
#include <numbers>

#include "core/samples.hpp"
#include "ops/running_sum.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush::ops::resize {

// The fractional bits of the fixed-point weights for 8-bit samples. Weights lie between -1 and 2.
constexpr int kWeightBits = 22;
constexpr int kHalfWeight = 1 << (kWeightBits - 1);

struct alignas(8) Taps {
  int first;
  int count;
};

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

// A sine that gives the same bits on the host and the GPU, whose libraries differ. The angle must
// lie between 0 and 3 pi. Like the C library's sine, which Pillow calls, it nearly always returns
// the nearest double. Where the two differ in the last place, about one weight in 2^30 would round
// differently.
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

PIXRUSH_HOST_DEVICE double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : sine(angle) / angle;
}

PIXRUSH_HOST_DEVICE double filter_at(Resampling filter, double x) {
  const double distance = fabs(x);
  switch (filter) {
    case Resampling::nearest:
      return 1;
    case Resampling::box:
      return x > -0.5 && x <= 0.5 ? 1 : 0;
    case Resampling::bilinear:
      return distance < 1 ? 1 - distance : 0;
    case Resampling::bicubic:
      if (distance < 1) {
        return (1.5 * distance - 2.5) * distance * distance + 1;
      }
      return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
    default:
      return x >= -3 && x < 3 ? sinc(distance) * sinc(distance / 3) : 0;
  }
}

struct Axis {
  double start;         // The source coordinate at which the first output pixel begins.
  double scale;         // Source pixels per output pixel.
  double filter_scale;  // max(scale, 1), by which the filter is widened.
  double skipped;       // The number of output pixels that are cropped off before the first.
  int size;             // The number of source pixels.
  int count;            // The number of output pixels to compute.
  int origin;           // The first source pixel that is read. Taps are relative to it.
  Resampling filter;

  [[nodiscard]] PIXRUSH_HOST_DEVICE double support() const {
    const int unscaled = static_cast<int>(filter) - static_cast<int>(Resampling::box);
    return (unscaled > 0 ? unscaled : 0.5) * filter_scale;
  }
  // The bound is one more than in theory, since the two ends are rounded separately.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int max_taps() const {
    return filter == Resampling::nearest ? 1
                                         : static_cast<int>(fmin(2 * support() + 2, 1.0 * size));
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE double centre(int output) const {
    return start + (skipped + output + 0.5) * scale;
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE Taps taps(int output) const {
    if (filter == Resampling::nearest) {
      const double position = add_repeatedly(start + scale * 0.5, scale, skipped + output);
      return {static_cast<int>(fmin(position, size - 1.0)) - origin, 1};
    }
    const auto first =
        static_cast<int>(fmin(fmax(centre(output) - support() + 0.5, 0.0), size - 1.0));
    const auto end = static_cast<int>(fmin(centre(output) + support() + 0.5, 1.0 * size));
    return {first - origin, end > first ? end - first : 1};
  }
  // Returns the number of source pixels from `origin` to the last tap of the last output pixel.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int span() const {
    const Taps last = taps(count - 1);
    return last.first + last.count;
  }
  // Returns a tap's weight before normalisation.
  [[nodiscard]] PIXRUSH_HOST_DEVICE double raw_weight(int output, int sample) const {
    return filter_at(filter, (origin + sample - centre(output) + 0.5) * (1 / filter_scale));
  }
};

// Returns raw / sum, as a fixed-point int for 8-bit samples and otherwise as a float.
template <class Weight>
PIXRUSH_HOST_DEVICE Weight normalized_weight(double raw, double sum) {
  const double weight = sum != 0 ? raw / sum : raw;
  if constexpr (std::is_integral_v<Weight>) {
    return static_cast<Weight>((weight < 0 ? -0.5 : 0.5) + weight * (1 << kWeightBits));
  } else {
    return static_cast<Weight>(weight);
  }
}

}  // namespace pixrush::ops::resize
