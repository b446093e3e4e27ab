// A bit-exact version of libjpeg-turbo's accurate integer forward DCT and quantisation.
#pragma once

#include <utility>

#include "formats/jpeg/format.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg::encoder {

// A quantised coefficient and its zig-zag index, as the bits of a float between 2^23 and 2^24.
// Floats in that range are whole numbers, so one multiply-add divides, rounds and packs.
struct Token {
  // A negative value borrows the bit below the index.
  PIXRUSH_HOST_DEVICE static constexpr Token zero_at(u32 zigzag) {
    return {0x4B000000 + ((2 * zigzag + 1) << 16)};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int value() const { return static_cast<i16>(bits); }
  // Returns the zig-zag index plus a constant.
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr u32 index() const { return bits >> 17; }

  u32 bits;
};

namespace fdct {

constexpr int kConstantBits = 13;
constexpr int kPass1Bits = 2;  // The precision that is kept between the two passes.

struct Line {
  int at[kBlockSide];
};

// Frequencies 0 and 4 are plain sums, and the others have kConstantBits more bits.
PIXRUSH_HOST_DEVICE constexpr bool is_plain_sum(int frequency) { return frequency % 4 == 0; }

// Applies Loeffler, Ligtenberg and Moschytz's factorisation, with the constants of the inverse DCT.
// Adds `sum_half` to the plain sums and `half` to the other frequencies.
PIXRUSH_HOST_DEVICE constexpr Line transform(const Line& line, int sum_half, int half) {
  const int* in = line.at;
  const int outer_sum = in[0] + in[7] + (in[3] + in[4]) + sum_half;
  const int inner_sum = in[1] + in[6] + (in[2] + in[5]);
  const int outer = in[0] + in[7] - (in[3] + in[4]);
  const int inner = in[1] + in[6] - (in[2] + in[5]);

  const int odd[] = {in[0] - in[7], in[1] - in[6], in[2] - in[5], in[3] - in[4]};
  const int sum_13 = odd[1] + odd[3];
  const int sum_02 = odd[0] + odd[2];
  const int rotated_13 = half + sum_02 * 9633 - sum_13 * (16069 - 9633);
  const int rotated_02 = half + sum_13 * 9633 + sum_02 * (9633 - 3196);
  return {{outer_sum + inner_sum, rotated_02 + odd[0] * (12299 - 7373) - odd[3] * 7373,
           half + outer * (4433 + 6270) + inner * 4433,
           rotated_13 + odd[1] * (25172 - 20995) - odd[2] * 20995, outer_sum - inner_sum,
           rotated_02 - odd[2] * (20995 - 16819) - odd[1] * 20995,
           half + outer * 4433 - inner * (15137 - 4433),
           rotated_13 - odd[3] * (7373 - 2446) - odd[0] * 7373}};
}

// Returns the weights of samples `x` and `x + 1` in the row pass.
PIXRUSH_HOST_DEVICE constexpr u32 row_weights(int frequency, int x) {
  const auto weight = [frequency](int column) {
    Line unit{};
    unit.at[column] = is_plain_sum(frequency) ? 1 << kPass1Bits : 1;
    return transform(unit, 0, 0).at[frequency];
  };
  return gpu::half_words(weight(x), weight(x + 1));
}

// Computes one frequency of a row as a dot product of its bytes, which costs less than unpacking.
template <int kFrequency>
__device__ __forceinline__ int row_frequency(u32 left, u32 right) {
  if constexpr (kFrequency == 0) {
    constexpr u32 kWeights = 0x01010101 << kPass1Bits;
    constexpr int kLevelShift = kBlockSide * 128 << kPass1Bits;
    return gpu::dot_bytes(left, kWeights, gpu::dot_bytes(right, kWeights, -kLevelShift));
  } else {
    constexpr int kShift = is_plain_sum(kFrequency) ? 0 : kConstantBits - kPass1Bits;
    constexpr u32 kWeights[] = {row_weights(kFrequency, 0), row_weights(kFrequency, 2),
                                row_weights(kFrequency, 4), row_weights(kFrequency, 6)};
    u32 sum = gpu::dot_pair<i16, 0>(kWeights[0], left, (1 << kShift) / 2);
    sum = gpu::dot_pair<i16, 1>(kWeights[1], left, sum);
    sum = gpu::dot_pair<i16, 0>(kWeights[2], right, sum);
    sum = gpu::dot_pair<i16, 1>(kWeights[3], right, sum);
    return static_cast<int>(sum) >> kShift;
  }
}

PIXRUSH_HOST_DEVICE constexpr int zigzag_index(int natural) {
  int zigzag = 0;
  while (zigzag < kBlockSamples && natural_index(zigzag) != natural) {
    ++zigzag;
  }
  return zigzag;
}

// The reciprocal is slightly too large, which rounds halves away from zero, as libjpeg does.
template <int kZigzag>
__device__ __forceinline__ Token quantize(int coefficient, float reciprocal) {
  // Adding this constant is faster than the conversion instruction.
  constexpr int kFloatZero = 0x4B400000;
  const float exact = __int_as_float(kFloatZero + coefficient) - __int_as_float(kFloatZero);
  constexpr u32 kZero = Token::zero_at(kZigzag).bits;
  return {__float_as_uint(__fmaf_rn(exact, reciprocal, __int_as_float(kZero)))};
}

template <int kColumn, int... kRows>
__device__ __forceinline__ void transform_column(const u32* samples, const float* reciprocals,
                                                 Token* tokens,
                                                 std::integer_sequence<int, kRows...> /*rows*/) {
  constexpr int kShift = kConstantBits + kPass1Bits;
  const Line column =
      transform({{row_frequency<kColumn>(samples[2 * kRows], samples[2 * kRows + 1])...}},
                1 << (kPass1Bits - 1), 1 << (kShift - 1));
  struct alignas(16) Factors {
    float at[kBlockSide];
  };
  const Factors factors = reinterpret_cast<const Factors*>(reciprocals)[kColumn];
  ((tokens[std::integral_constant<int, zigzag_index(kRows * kBlockSide + kColumn)>::value] =
        quantize<zigzag_index(kRows * kBlockSide + kColumn)>(
            column.at[kRows] >> (is_plain_sum(kRows) ? kPass1Bits : kShift), factors.at[kRows])),
   ...);
}

// A token is emitted as soon as all earlier tokens are known, which frees its register.
template <int kColumn, class Emit>
__device__ __forceinline__ void transform_from(const u32* samples, const float* reciprocals,
                                               Token* tokens, const Emit& emit) {
  constexpr bool kIsLast = kColumn == kBlockSide - 1;
  constexpr int kFirst = kColumn == 0 ? 1 : zigzag_index(kColumn);
  constexpr int kEnd = kIsLast ? kBlockSamples : zigzag_index(kColumn + 1);
  transform_column<kColumn>(samples, reciprocals, tokens,
                            std::make_integer_sequence<int, kBlockSide>());
#pragma unroll
  for (int zigzag = kFirst; zigzag < kEnd; ++zigzag) {
    if (tokens[zigzag].bits != Token::zero_at(zigzag).bits) {
      emit(tokens[zigzag]);
    }
  }
  if constexpr (!kIsLast) {
    transform_from<kColumn + 1>(samples, reciprocals, tokens, emit);
  }
}

}  // namespace fdct

// Transforms a block's samples, packed four to a word. Calls emit(token) for each nonzero AC
// coefficient in zig-zag order, and returns the DC value.
template <class Emit>
__device__ __forceinline__ int transform_block(const u32* samples, const float* reciprocals,
                                               const Emit& emit) {
  Token tokens[kBlockSamples];
  fdct::transform_from<0>(samples, reciprocals, tokens, emit);
  return tokens[0].value();
}

}  // namespace pixrush::jpeg::encoder
