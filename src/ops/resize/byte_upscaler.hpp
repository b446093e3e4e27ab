// Upscales grey rows of bytes horizontally with AVX2. Two taps of eight output pixels lie within 16
// bytes, so one shuffle replaces transposing the rows and transposing them back.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

class ByteUpscaler {
 public:
  // Returns whether this CPU and the sizes of an upscaling axis allow the class to be used.
  static bool supports(const Axis& axis);

  // `weights` has `pitch` entries for each output pixel.
  ByteUpscaler(std::span<const Taps> taps, const int* weights, size_t pitch);

  // Resamples one row, with exactly the sums of resample_vector().
  void operator()(const u8* in, u8* out) const;

 private:
  static constexpr int kWindowBytes = 16;
  static constexpr int kGroupPixels = 8;
  static constexpr int kGroups = 4;
  static constexpr int kBlockPixels = kGroups * kGroupPixels;

  // Two taps for each output pixel of a group, as weighted_pairs() takes them.
  struct alignas(32) Pairs {
    std::array<u16, size_t{2} * kGroupPixels> offsets;  // The taps' offsets in the window.
    std::array<i16, size_t{2} * kGroupPixels> low_weights;
    std::array<i16, size_t{2} * kGroupPixels> high_weights;
  };
  // Two taps for each output pixel of a block.
  struct Step {
    std::array<Pairs, kGroups> pairs;
    std::array<int, kGroups> windows;  // The offset of each group's window in the row.
  };
  struct Block {
    int first_output;  // The last block overlaps the previous block.
    int first_step;
    int end_step;
  };

  std::vector<Block> blocks_;
  std::vector<Step> steps_;
};

}  // namespace pixrush::ops::resize
