// Converts NV12 to RGB with AVX2's vpmaddwd and vpshufb, which the compiler does not choose itself.
#pragma once

#include <immintrin.h>

#include <array>

#include "pixel/ycbcr.hpp"

namespace pixrush::ops::color::avx2 {

constexpr size_t kPixels = 32;

// Shuffle masks that interleave 16 RGB pixels. Entry [third][channel][i] is the pixel that supplies
// byte `i` of that third of the output, or -1 if the byte belongs to another channel.
constexpr auto kMasks = [] {
  std::array<std::array<std::array<std::int8_t, 32>, 3>, 3> masks{};
  for (int third = 0; third < 3; ++third) {
    for (int channel = 0; channel < 3; ++channel) {
      for (int i = 0; i < 32; ++i) {
        const int byte = 16 * third + i % 16;
        masks.at(third).at(channel).at(i) = byte % 3 == channel ? byte / 3 : -1;
      }
    }
  }
  return masks;
}();

[[gnu::target("avx2")]] inline __m256i load(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

// Returns what each (Cb, Cr) pair adds to a primary, repeated for the pair's two pixels. Multiples
// of 65536 are split off the weights, so that the remainders fit in 16 bits.
template <int kCb, int kCr>
[[gnu::target("avx2")]] __m256i chroma_term(__m256i pairs) {
  const auto low = [](int weight) { return static_cast<u32>(weight) & 0xffff; };
  const auto high = [](int weight) { return (weight - static_cast<i16>(weight)) >> 16; };
  const __m256i low_weights = _mm256_set1_epi32(static_cast<int>(low(kCr) << 16 | low(kCb)));
  const __m256i high_weights =
      _mm256_set1_epi32(static_cast<int>(low(high(kCr)) << 16 | low(high(kCb))));
  const __m256i low_sums =
      _mm256_add_epi32(_mm256_madd_epi16(pairs, low_weights), _mm256_set1_epi32(pixel::kColorHalf));
  const __m256i sums =
      _mm256_add_epi32(low_sums, _mm256_slli_epi32(_mm256_madd_epi16(pairs, high_weights), 16));
  return _mm256_blend_epi16(sums, _mm256_srli_epi32(sums, 16), 0x55);
}

template <int kCb, int kCr>
[[gnu::target("avx2")]] __m256i primary_of(__m256i luma, __m256i chroma) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i center = _mm256_set1_epi16(pixel::kChromaCenter);
  const __m256i low = _mm256_sub_epi16(_mm256_unpacklo_epi8(chroma, zero), center);
  const __m256i high = _mm256_sub_epi16(_mm256_unpackhi_epi8(chroma, zero), center);
  return _mm256_packus_epi16(
      _mm256_add_epi16(_mm256_unpacklo_epi8(luma, zero), chroma_term<kCb, kCr>(low)),
      _mm256_add_epi16(_mm256_unpackhi_epi8(luma, zero), chroma_term<kCb, kCr>(high)));
}

// Returns the number of pixels converted.
[[gnu::target("avx2"), gnu::flatten]] inline size_t from_nv12(const u8* luma, const u8* chroma,
                                                              u8* out, size_t count,
                                                              bool blue_first) {
  constexpr pixel::ChromaWeights kCb = pixel::cb_weights();
  constexpr pixel::ChromaWeights kCr = pixel::cr_weights();
  size_t x = 0;
  for (; x + kPixels <= count; x += kPixels) {
    const __m256i y = load(luma + x);
    const __m256i pairs = load(chroma + x);
    const __m256i red = primary_of<0, kCr.own>(y, pairs);
    const __m256i green = primary_of<kCb.green, kCr.green>(y, pairs);
    const __m256i blue = primary_of<kCb.own, 0>(y, pairs);
#pragma GCC unroll 3
    for (size_t third = 0; third < 3; ++third) {
      const auto& masks = kMasks[third];
      const __m256i bytes = _mm256_or_si256(
          _mm256_or_si256(_mm256_shuffle_epi8(red, load(&masks[blue_first ? 2 : 0])),
                          _mm256_shuffle_epi8(green, load(&masks[1]))),
          _mm256_shuffle_epi8(blue, load(&masks[blue_first ? 0 : 2])));
      auto* to = reinterpret_cast<__m128i*>(out + 3 * x) + third;
      _mm256_storeu2_m128i(to + 3, to, bytes);
    }
  }
  return x;
}

}  // namespace pixrush::ops::color::avx2
