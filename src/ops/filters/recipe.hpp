// From a caller's kernel and options to the numbers that both engines work with.
#pragma once

#include <span>
#include <vector>

#include "ops/filters/setting.hpp"

namespace pixrush::ops::filters {

enum class Arithmetic {
  floats,
  // On bytes, with whole weights (across, in a separable kernel) whose sums are exact as floats. So
  // integers, summed in any order, give the same.
  whole_weights,
  wide_integers,
  any_order,  // On halves, to which the weights may be rounded.
};

// The most that two signed bytes hold, as a low and a high digit.
constexpr int kLargestWholeWeight = 127 * 256 + 127;

struct Recipe {
  Setting setting;
  Arithmetic arithmetic;
  std::vector<float> weights;  // Row by row, or those across and then those down.
  bool is_average;             // No result is larger than all samples.

  [[nodiscard]] std::span<const float> across() const {
    return std::span(weights).first(setting.width);
  }
  [[nodiscard]] std::span<const float> down() const {
    return std::span(weights).subspan(setting.width);
  }
};

// These throw `invalid_argument` or `too_large`, and call a kernel by its index.
void check(const FilterOptions& options);
void check(const Kernel& kernel, size_t index);
void check(const SeparableKernel& kernel, size_t index);
void check(const Gaussian& kernel, size_t index);

// Of the image, only the channels and the type count.
Recipe recipe_for(const Kernel& kernel, const FilterOptions& options, const ImageView& image);
Recipe recipe_for(const SeparableKernel& kernel, const FilterOptions& options,
                  const ImageView& image);
Recipe recipe_for(const Gaussian& kernel, const FilterOptions& options, const ImageView& image);

}  // namespace pixrush::ops::filters
