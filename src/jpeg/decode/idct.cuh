// libjpeg-turbo's accurate integer inverse DCT, to the last bit.
#pragma once

#include "gpu/kernel.cuh"
#include "jpeg/format.hpp"

namespace pixrush::jpeg::idct {

constexpr int kConstantBits = 13;
constexpr int kExtraBits = 2;  // The precision that is kept between the two passes.
constexpr int kColumnShift = kConstantBits - kExtraBits;
constexpr int kRowShift = kConstantBits + kExtraBits + 3;

// Loeffler, Ligtenberg and Moschytz's factorisation, on eight values kStride apart. Its constants
// are sqrt(2) times sums of cosines of sixteenths of pi, in 13 bits. The arithmetic is unsigned so
// that a damaged block, which is refused afterwards, merely wraps.
template <int kStride, int kShift>
__device__ __forceinline__ void transform(int* values) {
  u32 in[kBlockSide];
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    in[i] = values[i * kStride];
  }
  const u32 base = (in[0] << kConstantBits) + (1U << (kShift - 1));
  const u32 sum = base + (in[4] << kConstantBits);
  const u32 difference = base - (in[4] << kConstantBits);
  const u32 outer = in[2] * (4433 + 6270) + in[6] * 4433;
  const u32 inner = in[2] * 4433 - in[6] * (15137 - 4433);
  const u32 even[] = {sum + outer, difference + inner, difference - inner, sum - outer};

  const u32 sum_73 = in[7] + in[3];
  const u32 sum_51 = in[5] + in[1];
  const u32 turned_73 = sum_51 * 9633 - sum_73 * (16069 - 9633);
  const u32 turned_51 = sum_73 * 9633 + sum_51 * (9633 - 3196);
  const u32 odd[] = {turned_51 + in[1] * (12299 - 7373) - in[7] * 7373,
                     turned_73 + in[3] * (25172 - 20995) - in[5] * 20995,
                     turned_51 - in[5] * (20995 - 16819) - in[3] * 20995,
                     turned_73 - in[7] * (7373 - 2446) - in[1] * 7373};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = static_cast<int>(even[i] + odd[i]) >> kShift;
    values[(7 - i) * kStride] = static_cast<int>(even[i] - odd[i]) >> kShift;
  }
}

}  // namespace pixrush::jpeg::idct
