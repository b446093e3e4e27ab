// The coordinates that Pillow reaches by adding a step again and again. The host and the device
// share this.
#pragma once

#include <cmath>

#include "core/samples.hpp"

namespace pixrush::ops {

// Returns the result of adding `step` to `sum` `times` times, with each addition rounded. Between
// two powers of two, every addition after the first has the same increment, so the loop jumps from
// one power to the next.
PIXRUSH_HOST_DEVICE double add_repeatedly(double sum, double step, double times) {
  constexpr u64 kExponent = u64{0x7FF} << 52;
  const double sign = step < 0 ? -1 : 1;
  sum *= sign;
  step *= sign;
  while (times >= 3 && step != 0) {
    const double power = (sum < 0 ? -1 : 2) * bits_as<double>(bits_as<u64>(sum) & kExponent);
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
  return sign * (times >= 2 ? sum + step : sum);
}

}  // namespace pixrush::ops
