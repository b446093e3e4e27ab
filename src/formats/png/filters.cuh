// The Paeth predictor, which chooses among the bytes to the left, above and to the upper left.
#pragma once

#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {

// A pair is two bytes, each at the bottom of a half word.
constexpr u32 kPairMask = 0x00FF00FF;

__device__ __forceinline__ u32 choose(u32 mask, u32 if_set, u32 otherwise) {
  return (if_set & mask) | (otherwise & ~mask);
}

// Masks of the half words in which Paeth chooses the left byte, and in which it prefers the byte
// above to the upper left byte.
struct PaethChoice {
  u32 left;
  u32 above_over_upper_left;
};

__device__ __forceinline__ PaethChoice paeth_choice(u32 left, u32 above, u32 upper_left) {
  const u32 left_error = gpu::subtract_halves(above, upper_left);
  const u32 above_error = gpu::subtract_halves(left, upper_left);
  const u32 upper_left_error = gpu::add_halves(left_error, above_error);
  return {gpu::abs_less_equal_halves(left_error, above_error) &
              gpu::abs_less_equal_halves(left_error, upper_left_error),
          gpu::abs_less_equal_halves(above_error, upper_left_error)};
}

__device__ __forceinline__ u32 paeth_of_pairs(u32 left, u32 above, u32 upper_left) {
  const PaethChoice choice = paeth_choice(left, above, upper_left);
  return choose(choice.left, left, choose(choice.above_over_upper_left, above, upper_left));
}

}  // namespace pixrush::png
