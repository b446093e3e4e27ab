// Weighted sums of bytes with AVX2's vpmaddwd, which portable vectors cannot express.
#pragma once

#include <immintrin.h>

#include <cstring>

#include "ops/resize/axis.hpp"

namespace pixrush::ops::resize {

// Returns the weighted sum of each pair of samples. Each weight is split into its lowest byte and
// its upper two bytes.
[[gnu::target("avx2")]] inline __m256i weighted_pairs(__m256i pairs, __m256i low_weights,
                                                      __m256i high_weights) {
  return _mm256_add_epi32(_mm256_madd_epi16(pairs, low_weights),
                          _mm256_slli_epi32(_mm256_madd_epi16(pairs, high_weights), 8));
}

// Packs the sums into bytes. Each 128-bit half of the result comes from that half of each vector.
[[gnu::target("avx2")]] inline __m256i to_bytes(const __m256i (&sums)[4]) {
  return _mm256_packus_epi16(_mm256_packs_epi32(_mm256_srai_epi32(sums[0], kWeightBits),
                                                _mm256_srai_epi32(sums[1], kWeightBits)),
                             _mm256_packs_epi32(_mm256_srai_epi32(sums[2], kWeightBits),
                                                _mm256_srai_epi32(sums[3], kWeightBits)));
}

// The AVX2 version of resample_vector() for bytes.
struct ResampleVectorAvx2 {
  template <class RowAt>
  [[gnu::target("avx2")]] void operator()(const RowAt& row_at, const int* weights, int taps,
                                          u8* out) const {
    const __m256i zero = _mm256_setzero_si256();
    const __m256i half = _mm256_set1_epi32(kHalfWeight);
    __m256i sums[4] = {half, half, half, half};
    for (int tap = 0; tap < taps; tap += 2) {
      const bool is_pair = tap + 1 < taps;
      const __m256i both = _mm256_broadcastq_epi64(is_pair ? _mm_loadu_si64(weights + tap)
                                                           : _mm_cvtsi32_si128(weights[tap]));
      const __m256i low_weights = _mm256_shuffle_epi8(both, _mm256_set1_epi32(0x80048000));
      const __m256i high_weights = _mm256_shuffle_epi8(both, _mm256_set1_epi32(0x06050201));
      __m256i first;
      __m256i second;
      std::memcpy(&first, row_at(tap), sizeof first);
      std::memcpy(&second, row_at(is_pair ? tap + 1 : tap), sizeof second);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const __m256i bytes =
            i < 2 ? _mm256_unpacklo_epi8(first, second) : _mm256_unpackhi_epi8(first, second);
        const __m256i pairs =
            i % 2 == 0 ? _mm256_unpacklo_epi8(bytes, zero) : _mm256_unpackhi_epi8(bytes, zero);
        sums[i] = _mm256_add_epi32(sums[i], weighted_pairs(pairs, low_weights, high_weights));
      }
    }
    const __m256i packed = to_bytes(sums);
    std::memcpy(out, &packed, sizeof packed);
  }
};

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(Loop loop) {
  loop(ResampleVectorAvx2());
}

}  // namespace pixrush::ops::resize
