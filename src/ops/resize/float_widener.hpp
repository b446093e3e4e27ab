// Enlarges grey rows of floats across. Eight results read no more than eight samples for each tap,
// so one shuffle takes the place of turning the rows on their side and back.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

class FloatWidener {
 public:
  // Each result has `pitch` weights. Both tables must outlive it.
  FloatWidener(std::span<const Taps> taps, const float* weights, size_t pitch);

  // With the very sums of mix_vector().
  void operator()(const float* in, float* out) const;

 private:
  static constexpr size_t kLanes = 8;

  struct Group {
    std::array<int, kLanes> places;  // Of each result's first tap, from `first`.
    int first;
    int taps;  // 0 if the results are unlike, or near the row's end, and go one by one.
  };

  void widen(const float* in, float* out) const;

  std::span<const Taps> taps_;
  const float* weights_;
  size_t pitch_;
  std::vector<Group> groups_;
  std::vector<float> lane_weights_;  // For each group, tap by tap.
};

}  // namespace pixrush::ops::resize
