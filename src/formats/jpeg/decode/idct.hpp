// libjpeg-turbo's accurate integer inverse DCT, to the last bit. For host and device.
#pragma once

#include <type_traits>

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::idct {

constexpr int kConstantBits = 13;
// The precision that is kept between the two passes.
constexpr int kExtraBits = 2;
constexpr int kDeepExtraBits = 1;
constexpr int kColumnShift = kConstantBits - kExtraBits;
constexpr int kRowShift = kConstantBits + kExtraBits + 3;

// Loeffler, Ligtenberg and Moschytz's factorisation, on eight values kStride apart. Its constants
// are sqrt(2) times sums of cosines of sixteenths of pi, in 13 bits. The arithmetic is unsigned so
// that a damaged block merely wraps.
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
  const Word turned_73 = sum_51 * 9633 - sum_73 * (16069 - 9633);
  const Word turned_51 = sum_73 * 9633 + sum_51 * (9633 - 3196);
  const Word odd[] = {turned_51 + in[1] * (12299 - 7373) - in[7] * 7373,
                      turned_73 + in[3] * (25172 - 20995) - in[5] * 20995,
                      turned_51 - in[5] * (20995 - 16819) - in[3] * 20995,
                      turned_73 - in[7] * (7373 - 2446) - in[1] * 7373};
  using Signed = std::make_signed_t<Word>;
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = static_cast<int>(static_cast<Signed>(even[i] + odd[i]) >> kShift);
    values[(7 - i) * kStride] = static_cast<int>(static_cast<Signed>(even[i] - odd[i]) >> kShift);
  }
}

// From dequantised coefficients to 12-bit samples, for any input. The library computes in 64 bits
// and keeps 14 of each result, which in the second pass 32 bits also give.
PIXRUSH_HOST_DEVICE void transform_deep(int (&values)[kBlockSamples]) {
  constexpr int kDroppedBits = 32 - (kDeepBits + 2);
  constexpr int kLargest = (1 << kDeepBits) - 1;
  for (int x = 0; x < kBlockSide; ++x) {
    transform<kBlockSide, kConstantBits - kDeepExtraBits, u64>(values + x);
  }
  for (int y = 0; y < kBlockSide; ++y) {
    transform<1, kConstantBits + kDeepExtraBits + 3>(values + y * kBlockSide);
  }
  for (int& value : values) {
    value = clamp_to((value << kDroppedBits >> kDroppedBits) + (1 << (kDeepBits - 1)), kLargest);
  }
}

}  // namespace pixrush::jpeg::idct
