// Upscales grey rows horizontally. Neighbouring output pixels read nearly the same samples, so one
// shuffle replaces transposing the rows and transposing them back.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

// Two taps of eight output pixels lie within 16 bytes. This class needs AVX2.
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

// Eight output pixels read at most eight samples for each tap.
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
