// Bounds on the taps of an axis, in integer arithmetic. The kernels lay out their work by these, so
// that they need neither doubles nor the weights to begin.
#pragma once

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

// The samples from first() to end() include all taps of an output, and at times one more on a side.
struct Window {
  static constexpr int kFractionBits = 30;

  std::int64_t lower;  // The bounds for the first output, in fixed point.
  std::int64_t upper;
  std::int64_t step;
  int span;   // The number of source pixels.
  int count;  // The number of outputs.

  // `span` is that of the axis.
  PIXRUSH_HOST_DEVICE static Window of(const Axis& axis, int span) {
    constexpr double kUnit = 1 << kFractionBits;
    // The margin covers the rounding of `step`, and that of the doubles in Axis::taps().
    const double margin =
        0x1p-20 + axis.count / kUnit + (axis.skipped + axis.count + 4) * axis.size * 0x1p-52;
    const double centre = axis.centre(0) + 0.5 - axis.origin;
    return {static_cast<std::int64_t>((centre - axis.support() - margin) * kUnit),
            static_cast<std::int64_t>((centre + axis.support() + margin) * kUnit),
            static_cast<std::int64_t>(axis.scale * kUnit), span, axis.count};
  }

  // Returns what first() would be if the image had no edges.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int base(int output) const {
    return static_cast<int>((lower + output * step) >> kFractionBits);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int first(int output) const {
    return clamp_to(base(output), span - 1);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int end(int output) const {
    const std::int64_t unclipped = (upper + output * step) >> kFractionBits;
    return static_cast<int>(unclipped < span ? unclipped : span);
  }

  // These two bound the positions [from, to), which may pass the last one. If `flips`, position 0
  // has the last output.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int first_of(int from, int to, bool flips) const {
    return first(flips ? count - clamp_to(to, count) : from);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int end_of(int from, int to, bool flips) const {
    return end((flips ? count - from : clamp_to(to, count)) - 1);
  }

  // Returns the most samples that this many neighbouring outputs cover.
  [[nodiscard]] int reach(int outputs) const {
    const std::int64_t extent = upper - lower + ((outputs < count ? outputs : count) - 1) * step;
    const std::int64_t samples = (extent >> kFractionBits) + 1;
    return static_cast<int>(samples < span ? samples : span);
  }
};

}  // namespace pixrush::ops::resize
