// libjpeg-turbo's conversion from YCbCr, with JFIF's factors in 16 bits.
#pragma once

#include "gpu/kernel.cuh"

namespace pixrush::jpeg {

constexpr int kChromaCenter = 128;

// What a chroma component adds to its own primary, red or blue, and to green.
struct ChromaWeights {
  int own;
  int green;
};

PIXRUSH_HOST_DEVICE constexpr ChromaWeights cr_weights() {
  return {91881, -46802};
}  // 1.402, -0.71414
PIXRUSH_HOST_DEVICE constexpr ChromaWeights cb_weights() {
  return {116130, -22554};
}  // 1.772, -0.34414

// Not yet clamped. Giving Cr first makes RGB, and Cb first BGR.
struct Primaries {
  int first;
  int green;
  int third;
};

// Luma is the `index`th byte of `luma_bytes`, and chroma is centred on zero.
__device__ __forceinline__ Primaries to_primaries(u32 luma_bytes, u32 index, int first,
                                                  ChromaWeights first_weights, int third,
                                                  ChromaWeights third_weights) {
  constexpr u32 kHalf = 1 << 15;
  const int base =
      static_cast<int>(__byte_perm(luma_bytes, kHalf, 0x7054 | index << 8));  // (Y << 16) + half
  return {(base + first * first_weights.own) >> 16,
          (base + first * first_weights.green + third * third_weights.green) >> 16,
          (base + third * third_weights.own) >> 16};
}

__device__ __forceinline__ u32 clamp_sample(int value) { return min(max(value, 0), 255); }

}  // namespace pixrush::jpeg
