// A bit-exact version of libjpeg-turbo's accurate integer inverse DCT, for host and device.
#pragma once

#include <type_traits>

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::idct {

constexpr int kConstantBits = 13;
// The precision that is kept between the two passes.
constexpr int kPass1Bits = 2;
constexpr int kPass1BitsAt12 = 1;
constexpr int kColumnShift = kConstantBits - kPass1Bits;
constexpr int kRowShift = kConstantBits + kPass1Bits + 3;

// Applies Loeffler, Ligtenberg and Moschytz's factorisation to eight values kStride apart. The
// constants are sqrt(2) times sums of cosines of sixteenths of pi, in 13 bits. The arithmetic is
// unsigned so that a damaged block merely wraps.
template <int kStride, int kShift, class Word = u32>
PIXRUSH_HOST_DEVICE void transform(int* values) {
  Word in[kBlockSide];
  for (int i = 0; i < kBlockSide; ++i) {
    in[i] = values[i * kStride];
  }
  const Word base = (in[0] << kConstantBits) + (1U << (kShift - 1));
  const Word sum = base + (in[4] << kConstantBits);
  const Word difference = base - (in[4] << kConstantBits);
  const Word outer = in[2] * (4433 + 6270) + in[6] * 4433;
  const Word inner = in[2] * 4433 - in[6] * (15137 - 4433);
  const Word even[] = {sum + outer, difference + inner, difference - inner, sum - outer};

  const Word sum_73 = in[7] + in[3];
  const Word sum_51 = in[5] + in[1];
  const Word rotated_73 = sum_51 * 9633 - sum_73 * (16069 - 9633);
  const Word rotated_51 = sum_73 * 9633 + sum_51 * (9633 - 3196);
  const Word odd[] = {rotated_51 + in[1] * (12299 - 7373) - in[7] * 7373,
                      rotated_73 + in[3] * (25172 - 20995) - in[5] * 20995,
                      rotated_51 - in[5] * (20995 - 16819) - in[3] * 20995,
                      rotated_73 - in[7] * (7373 - 2446) - in[1] * 7373};
  using Signed = std::make_signed_t<Word>;
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = static_cast<int>(static_cast<Signed>(even[i] + odd[i]) >> kShift);
    values[(7 - i) * kStride] = static_cast<int>(static_cast<Signed>(even[i] - odd[i]) >> kShift);
  }
}

// Turns any dequantised coefficients into 12-bit samples. libjpeg-turbo computes in 64 bits and
// keeps 14 bits of each result, for which 32 bits suffice in the second pass.
PIXRUSH_HOST_DEVICE void transform_12bit(int (&values)[kBlockSamples]) {
  constexpr int kDroppedBits = 32 - (kExtendedPrecision + 2);
  constexpr int kMaxSample = (1 << kExtendedPrecision) - 1;
  for (int x = 0; x < kBlockSide; ++x) {
    transform<kBlockSide, kConstantBits - kPass1BitsAt12, u64>(values + x);
  }
  for (int y = 0; y < kBlockSide; ++y) {
    transform<1, kConstantBits + kPass1BitsAt12 + 3>(values + y * kBlockSide);
  }
  for (int& value : values) {
    value = clamp_to((value << kDroppedBits >> kDroppedBits) + (1 << (kExtendedPrecision - 1)),
                     kMaxSample);
  }
}

}  // namespace pixrush::jpeg::idct
