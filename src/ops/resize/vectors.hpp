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

// Work is u8 or float: what samples are between the passes.
template <class Work>
using WeightFor = std::conditional_t<std::is_integral_v<Work>, int, float>;

constexpr size_t kVectorBytes = 32;
template <class Work>
constexpr size_t kLanes = kVectorBytes / sizeof(Work);

// One vector of results from as many samples of each of rows[0] to rows[taps - 1]. Each byte of a
// word has sums of its own, so that nothing moves between lanes.
template <class RowAt>
void mix_vector(const RowAt& row_at, const int* weights, int taps, u8* out) {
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
    const Ints raised = values > 0 ? values : 0;
    packed |= __builtin_convertvector(raised < 255 ? raised : 255, Words) << 8 * i;
  }
  std::memcpy(out, &packed, sizeof packed);
}

template <class RowAt>
void mix_vector(const RowAt& row_at, const float* weights, int taps, float* out) {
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

// Calls loop(mix), with the quickest function that does what mix_vector() does.
template <class Work, class Loop>
void with_mixer(const Loop& loop) {
#ifdef __x86_64__
  if constexpr (std::is_integral_v<Work>) {
    if (__builtin_cpu_supports("avx2")) {
      run_with_pairs(loop);
      return;
    }
  }
#endif
  loop([](const auto&... all) { mix_vector(all...); });
}

// Calls visit(weights, taps). The few taps of an enlargement are then unrolled, and their weights
// stay in registers.
template <class Weight, class Visit>
void with_known_taps(const Weight* weights, int taps, const Visit& visit) {
  if (taps == 2) {
    visit(std::array{weights[0], weights[1]}.data(), std::integral_constant<int, 2>());
  } else if (taps == 4) {
    visit(std::array{weights[0], weights[1], weights[2], weights[3]}.data(),
          std::integral_constant<int, 4>());
  } else {
    visit(weights, taps);
  }
}

// Shuffles are quick only within so many bytes.
constexpr size_t kBlockBytes = 16;
template <class Work>
constexpr size_t kBlockSide = kBlockBytes / sizeof(Work);

// Lanes of the two in turn, from `kFirst` on.
template <size_t kFirst, class Vector, size_t... kLane>
Vector interleave(Vector a, Vector b, std::index_sequence<kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
#else
  return __builtin_shuffle(a, b,
                           decltype(a < b){(kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...});
#endif
}

// A square of samples: to_at(i)[j] becomes from_at(j)[i].
template <class Work, class FromAt, class ToAt>
void transpose_block(const FromAt& from_at, const ToAt& to_at) {
  using Bytes = u8 __attribute__((vector_size(kBlockBytes)));
  using Floats = float __attribute__((vector_size(kBlockBytes)));
  constexpr size_t kSide = kBlockSide<Work>;
  struct Line {
    std::conditional_t<std::is_integral_v<Work>, Bytes, Floats> of;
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
