// Upscales grey rows of floats horizontally. Eight output pixels read at most eight samples for
// each tap, so one shuffle replaces transposing the rows and transposing them back.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

class FloatUpscaler {
 public:
  // `weights` has `pitch` entries for each output pixel. Both tables must outlive the upscaler.
  FloatUpscaler(std::span<const Taps> taps, const float* weights, size_t pitch);

  // Resamples one row, with exactly the sums of resample_vector().
  void operator()(const float* in, float* out) const;

 private:
  static constexpr size_t kGroupPixels = 8;

  struct Group {
    std::array<int, kGroupPixels> offsets;  // Each pixel's first tap, relative to `first`.
    int first;
    // The tap count. It is 0 if the pixels' taps are irregular or near the row's end, and then the
    // pixels are computed one by one.
    int taps;
  };

  void upscale(const float* in, float* out) const;

  std::span<const Taps> taps_;
  const float* weights_;
  size_t pitch_;
  std::vector<Group> groups_;
  std::vector<float> group_weights_;  // Ordered by group, then tap, then pixel.
};

}  // namespace pixrush::ops::resize
