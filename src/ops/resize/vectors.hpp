// The CPU engine's inner loops, on the compiler's portable vectors.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "ops/resize/axis.hpp"

#ifdef __x86_64__
#include "ops/resize/avx2.hpp"
#endif

namespace pixrush::ops::resize {

// Here and in cpu.cpp, T is the type of the samples between the passes: u8 or float.
template <class T>
using WeightFor = std::conditional_t<std::is_integral_v<T>, int, float>;

constexpr size_t kVectorBytes = 32;
template <class T>
constexpr size_t kVectorLength = kVectorBytes / sizeof(T);

// Computes one vector of outputs as the weighted sum of row_at(0) to row_at(taps - 1). Each of a
// word's four bytes has its own accumulator, so that no shuffles are needed.
template <class RowAt>
void resample_vector(const RowAt& row_at, const int* weights, int taps, u8* out) {
  using Ints = int __attribute__((vector_size(kVectorBytes)));
  using Words = u32 __attribute__((vector_size(kVectorBytes)));
  const Words half = Words{} + kHalfWeight;
  Words sums[4] = {half, half, half, half};
  for (int tap = 0; tap < taps; ++tap) {
    Words words;
    std::memcpy(&words, row_at(tap), sizeof words);
    const auto weight = static_cast<u32>(weights[tap]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      sums[i] += (words >> 8 * i & 255) * weight;
    }
  }
  Words packed{};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const Ints values = __builtin_convertvector(sums[i], Ints) >> kWeightBits;
    const Ints non_negative = values > 0 ? values : 0;
    packed |= __builtin_convertvector(non_negative < 255 ? non_negative : 255, Words) << 8 * i;
  }
  std::memcpy(out, &packed, sizeof packed);
}

template <class RowAt>
void resample_vector(const RowAt& row_at, const float* weights, int taps, float* out) {
  using Floats = float __attribute__((vector_size(kVectorBytes)));
  Floats sums;
  std::memcpy(&sums, row_at(0), sizeof sums);
  sums *= weights[0];
  for (int tap = 1; tap < taps; ++tap) {
    Floats samples;
    std::memcpy(&samples, row_at(tap), sizeof samples);
    sums += samples * weights[tap];
  }
  std::memcpy(out, &sums, sizeof sums);
}

// Calls loop(resample) with the fastest implementation of resample_vector() for this CPU.
template <class T, class Loop>
void with_resampler(const Loop& loop) {
#ifdef __x86_64__
  if constexpr (std::is_integral_v<T>) {
    if (__builtin_cpu_supports("avx2")) {
      run_with_avx2(loop);
      return;
    }
  }
#endif
  loop([](const auto&... args) { resample_vector(args...); });
}

// Calls visit(weights, taps), with a constant count for the two or four taps of upscaling. The loop
// over the taps is then unrolled, and the weights stay in registers.
template <class Weight, class Visit>
void with_constant_taps(const Weight* weights, int taps, const Visit& visit) {
  if (taps == 2) {
    visit(std::array{weights[0], weights[1]}.data(), std::integral_constant<int, 2>());
  } else if (taps == 4) {
    visit(std::array{weights[0], weights[1], weights[2], weights[3]}.data(),
          std::integral_constant<int, 4>());
  } else {
    visit(weights, taps);
  }
}

// Shuffles are fast only within this many bytes.
constexpr size_t kBlockBytes = 16;
template <class T>
constexpr size_t kBlockSide = kBlockBytes / sizeof(T);

// Interleaves the elements of `a` and `b`, from element `kFirst` on.
template <size_t kFirst, class Vector, size_t... kIndex>
Vector interleave(Vector a, Vector b, std::index_sequence<kIndex...> /*indices*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (kFirst + kIndex / 2 + kIndex % 2 * sizeof...(kIndex))...);
#else
  return __builtin_shuffle(
      a, b, decltype(a < b){(kFirst + kIndex / 2 + kIndex % 2 * sizeof...(kIndex))...});
#endif
}

// Transposes a square of samples: to_at(i)[j] becomes from_at(j)[i].
template <class T, class FromAt, class ToAt>
void transpose_block(const FromAt& from_at, const ToAt& to_at) {
  using Bytes = u8 __attribute__((vector_size(kBlockBytes)));
  using Floats = float __attribute__((vector_size(kBlockBytes)));
  constexpr size_t kSide = kBlockSide<T>;
  struct Line {
    std::conditional_t<std::is_integral_v<T>, Bytes, Floats> of;
  };
  std::array<Line, kSide> lines;
#pragma GCC unroll 16
  for (size_t i = 0; i < kSide; ++i) {
    std::memcpy(&lines[i].of, from_at(i), kBlockBytes);
  }
#pragma GCC unroll 4
  for (size_t round = 0; round < (kSide == 4 ? 2 : 4); ++round) {
    const std::array<Line, kSide> before = lines;
#pragma GCC unroll 8
    for (size_t i = 0; i < kSide / 2; ++i) {
      const auto& [a, b] = std::pair(before[i], before[i + kSide / 2]);
      lines[2 * i].of = interleave<0>(a.of, b.of, std::make_index_sequence<kSide>());
      lines[2 * i + 1].of = interleave<kSide / 2>(a.of, b.of, std::make_index_sequence<kSide>());
    }
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < kSide; ++i) {
    std::memcpy(to_at(i), &lines[i].of, kBlockBytes);
  }
}

}  // namespace pixrush::ops::resize
