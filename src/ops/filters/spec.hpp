// Converts a caller's kernel and options to the parameters and weights that both engines use.
#pragma once

#include <span>
#include <vector>

#include "ops/filters/params.hpp"

namespace pixrush::ops::filters {

enum class Arithmetic {
  floats,
  // The samples are bytes, and the weights (the horizontal ones, if separable) are integers whose
  // sums are exact as floats. Integer arithmetic in any order therefore gives the same result.
  integer_weights,
  wide_integers,
  // The samples are halves. The weights may be rounded to halves, and summed in any order.
  fast_halves,
};

// The largest weight that two signed bytes hold, as the low and the high digit in base 256.
constexpr int kMaxIntegerWeight = 127 * 256 + 127;

struct FilterSpec {
  FilterParams params;
  Arithmetic arithmetic;
  std::vector<float> weights;  // Row by row, or horizontal and then vertical if separable.
  bool is_average;             // Whether no result can exceed the largest input sample.

  [[nodiscard]] std::span<const float> horizontal() const {
    return std::span(weights).first(params.width);
  }
  [[nodiscard]] std::span<const float> vertical() const {
    return std::span(weights).subspan(params.width);
  }
};

// These throw `invalid_argument` or `too_large`. The message names a kernel by `index`.
void check(const FilterOptions& options);
void check(const Kernel& kernel, size_t index);
void check(const SeparableKernel& kernel, size_t index);
void check(const Gaussian& kernel, size_t index);

// Only the image's channel count and sample type matter.
FilterSpec spec_for(const Kernel& kernel, const FilterOptions& options, const ImageView& image);
FilterSpec spec_for(const SeparableKernel& kernel, const FilterOptions& options,
                    const ImageView& image);
FilterSpec spec_for(const Gaussian& kernel, const FilterOptions& options, const ImageView& image);

}  // namespace pixrush::ops::filters
