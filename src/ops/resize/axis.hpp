// Which samples make each result along one axis, and with which weights. For host and device.
//
// The doubles are Pillow's, operation for operation, since another order would round otherwise.
#pragma once

#include <numbers>

#include "core/samples.hpp"
#include "ops/resize/sine.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush::ops::resize {

// The weights for 8-bit samples have so many fractional bits. They lie between -1 and 2.
constexpr int kWeightBits = 22;
constexpr int kHalfWeight = 1 << (kWeightBits - 1);

struct alignas(8) Taps {
  int first;
  int count;
};

PIXRUSH_HOST_DEVICE double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : sine(angle) / angle;
}

PIXRUSH_HOST_DEVICE double filter_at(Resampling filter, double x) {
  const double far = fabs(x);
  switch (filter) {
    case Resampling::nearest:
      return 1;
    case Resampling::box:
      return x > -0.5 && x <= 0.5 ? 1 : 0;
    case Resampling::bilinear:
      return far < 1 ? 1 - far : 0;
    case Resampling::bicubic:
      if (far < 1) {
        return (1.5 * far - 2.5) * far * far + 1;
      }
      return far < 2 ? (((far - 5) * far + 8) * far - 4) * -0.5 : 0;
    default:
      return x >= -3 && x < 3 ? sinc(far) * sinc(far / 3) : 0;
  }
}

// What adding `step` to `sum` so many times gives, with each addition rounded. Between two powers
// of two all additions but the first add the same, so it leaps from one power to the next.
PIXRUSH_HOST_DEVICE double add_repeatedly(double sum, double step, double times) {
  constexpr u64 kExponent = u64{0x7FF} << 52;
  while (times >= 3) {
    const double power = 2 * bits_as<double>(bits_as<u64>(sum) & kExponent);
    const double second = sum + step + step;
    sum = second + step;
    times -= 3;
    if (sum < power) {
      const double stride = sum - second;
      const double leap = stride > 0 ? fmin(floor((power - sum) / stride) - 1, times) : times;
      sum += fmax(leap, 0.0) * stride;
      times -= fmax(leap, 0.0);
    }
  }
  sum = times >= 1 ? sum + step : sum;
  return times >= 2 ? sum + step : sum;
}

struct Axis {
  double start;    // Of the first result, in samples.
  double scale;    // Samples for each result.
  double stretch;  // Of the filter: the scale, or 1 if that is more.
  double skipped;  // Results that come before those which are wanted.
  int size;        // Of the picture.
  int count;       // Of the results that are wanted.
  int origin;      // The first sample that they read. Taps count from there.
  Resampling filter;

  [[nodiscard]] PIXRUSH_HOST_DEVICE double radius() const {
    const int support = static_cast<int>(filter) - static_cast<int>(Resampling::box);
    return (support > 0 ? support : 0.5) * stretch;
  }
  // One more than in theory, since the two ends are rounded apart.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int max_taps() const {
    return filter == Resampling::nearest ? 1 : static_cast<int>(fmin(2 * radius() + 2, 1.0 * size));
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE double centre(int result) const {
    return start + (skipped + result + 0.5) * scale;
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE Taps taps(int result) const {
    if (filter == Resampling::nearest) {
      const double place = add_repeatedly(start + scale * 0.5, scale, skipped + result);
      return {static_cast<int>(fmin(place, size - 1.0)) - origin, 1};
    }
    const auto first =
        static_cast<int>(fmin(fmax(centre(result) - radius() + 0.5, 0.0), size - 1.0));
    const auto end = static_cast<int>(fmin(centre(result) + radius() + 0.5, 1.0 * size));
    return {first - origin, end > first ? end - first : 1};
  }
  // From the origin to the end of the last result's taps.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int span() const {
    const Taps last = taps(count - 1);
    return last.first + last.count;
  }
  // Before it is divided by the sum of the result's.
  [[nodiscard]] PIXRUSH_HOST_DEVICE double raw_weight(int result, int sample) const {
    return filter_at(filter, (origin + sample - centre(result) + 0.5) * (1 / stretch));
  }
};

// An int for 8-bit samples, or a float.
template <class Weight>
PIXRUSH_HOST_DEVICE Weight weight_of(double raw, double sum) {
  const double share = sum != 0 ? raw / sum : raw;
  if constexpr (std::is_integral_v<Weight>) {
    return static_cast<Weight>((share < 0 ? -0.5 : 0.5) + share * (1 << kWeightBits));
  } else {
    return static_cast<Weight>(share);
  }
}

}  // namespace pixrush::ops::resize
