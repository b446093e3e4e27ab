// Enlarges grey rows of bytes across, with AVX2. Two taps of eight results lie within 16 bytes, so
// one shuffle takes the place of turning the rows on their side and back.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

class ByteWidener {
 public:
  // For an axis that enlarges.
  static bool takes(const Axis& axis);

  // Each result has `pitch` weights.
  ByteWidener(std::span<const Taps> taps, const int* weights, size_t pitch);

  // With the very sums of mix_vector().
  void operator()(const u8* in, u8* out) const;

 private:
  static constexpr int kWindowBytes = 16;
  static constexpr int kLanes = 8;
  static constexpr int kGroups = 4;
  static constexpr int kBlockResults = kGroups * kLanes;

  // Two taps for each lane, as weighted_pairs() takes them.
  struct alignas(32) Pairs {
    std::array<u16, size_t{2} * kLanes> places;  // In the window.
    std::array<i16, size_t{2} * kLanes> low_weights;
    std::array<i16, size_t{2} * kLanes> high_weights;
  };
  // Two taps of a block's results.
  struct Step {
    std::array<Pairs, kGroups> pairs;
    std::array<int, kGroups> windows;  // Where each group's starts in the row.
  };
  struct Block {
    int first_result;  // The last block overlaps the one before.
    int first_step;
    int end_step;
  };

  std::vector<Block> blocks_;
  std::vector<Step> steps_;
};

}  // namespace pixrush::ops::resize
