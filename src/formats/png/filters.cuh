// The predictions of PNG's filters, from the bytes to the left, above, and above that to the left.
#pragma once

#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {

// A pair is two bytes, each at the bottom of a half word.
constexpr u32 kPairMask = 0x00FF00FF;

__device__ __forceinline__ u32 choose(u32 mask, u32 if_set, u32 otherwise) {
  return (if_set & mask) | (otherwise & ~mask);
}

// Masks of the half words in which Paeth takes a neighbour.
struct PaethChoice {
  u32 left;
  u32 above_over_corner;
};

__device__ __forceinline__ PaethChoice paeth_choice(u32 left, u32 above, u32 corner) {
  const u32 left_error = gpu::subtract_halves(above, corner);
  const u32 above_error = gpu::subtract_halves(left, corner);
  const u32 corner_error = gpu::add_halves(left_error, above_error);
  return {gpu::is_no_larger(left_error, above_error) & gpu::is_no_larger(left_error, corner_error),
          gpu::is_no_larger(above_error, corner_error)};
}

__device__ __forceinline__ u32 paeth_of_pairs(u32 left, u32 above, u32 corner) {
  const PaethChoice choice = paeth_choice(left, above, corner);
  return choose(choice.left, left, choose(choice.above_over_corner, above, corner));
}

}  // namespace pixrush::png
