// The taps and weights of each output pixel along one axis. The host and the device share this.
//
// The double arithmetic follows Pillow's operation for operation, since another order would round
// differently.
#pragma once

#include <numbers>

#include "core/samples.hpp"
#include "ops/resize/sine.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush::ops::resize {

// The fractional bits of the fixed-point weights for 8-bit samples. Weights lie between -1 and 2.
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

// Returns the result of adding `step` to `sum` `times` times, with each addition rounded. Between
// two powers of two, every addition after the first has the same increment, so the loop jumps from
// one power to the next.
PIXRUSH_HOST_DEVICE double add_repeatedly(double sum, double step, double times) {
  constexpr u64 kExponent = u64{0x7FF} << 52;
  while (times >= 3) {
    const double power = 2 * bits_as<double>(bits_as<u64>(sum) & kExponent);
    const double second = sum + step + step;
    sum = second + step;
    times -= 3;
    if (sum < power) {
      const double increment = sum - second;
      const double jumps =
          increment > 0 ? fmin(floor((power - sum) / increment) - 1, times) : times;
      sum += fmax(jumps, 0.0) * increment;
      times -= fmax(jumps, 0.0);
    }
  }
  sum = times >= 1 ? sum + step : sum;
  return times >= 2 ? sum + step : sum;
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
