// libjpeg-turbo's conversions of YCbCr, with JFIF's factors in 16 bits, on the host and the device.
#pragma once

#include "core/base.hpp"

namespace pixrush::pixel {

constexpr int kChromaCenter = 128;  // The centre of 8-bit samples.
constexpr int kColorHalf = 1 << 15;

// What a chroma component adds to its primary, which is red or blue, and to green.
struct ChromaWeights {
  int own;
  int green;
};

// The weights are 1.402 and -0.71414.
PIXRUSH_HOST_DEVICE constexpr ChromaWeights cr_weights() { return {91881, -46802}; }
// The weights are 1.772 and -0.34414.
PIXRUSH_HOST_DEVICE constexpr ChromaWeights cb_weights() { return {116130, -22554}; }

// The primaries before clamping. They are RGB if Cr is given first, and BGR if Cb is.
struct Primaries {
  int first;
  int green;
  int third;
};

// `base` is (Y << 16) + kColorHalf, and chroma is centred on zero.
template <class Sum>
PIXRUSH_HOST_DEVICE Primaries to_primaries(Sum base, Sum first, ChromaWeights first_weights,
                                           Sum third, ChromaWeights third_weights) {
  return {
      static_cast<int>((base + first * first_weights.own) >> 16),
      static_cast<int>((base + first * first_weights.green + third * third_weights.green) >> 16),
      static_cast<int>((base + third * third_weights.own) >> 16)};
}

// What red, green and blue add to a chroma component.
struct PrimaryWeights {
  int red;
  int green;
  int blue;
};

PIXRUSH_HOST_DEVICE constexpr PrimaryWeights cb_from_primaries() { return {-11059, -21709, 32768}; }
PIXRUSH_HOST_DEVICE constexpr PrimaryWeights cr_from_primaries() { return {32768, -27439, -5329}; }

}  // namespace pixrush::pixel
