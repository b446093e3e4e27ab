// CRC-32, in a form that threads compute in parts and then combine.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::png {

// A remainder is a polynomial modulo the CRC's polynomial, with x^0 in its highest bit. Four bytes
// of a message, read as a little-endian word, are a remainder. To get a message's CRC, complement
// the first word, multiply each word by crc_shift() of the bytes from its start to the message's
// end, and complement the sum (xor) of these products.
constexpr u32 kCrcOne = 0x80000000;

PIXRUSH_HOST_DEVICE constexpr u32 crc_multiply(u32 a, u32 b) {
  constexpr u32 kPolynomial = 0xEDB88320;
  u32 product = 0;
  for (u32 bit = kCrcOne; bit != 0; bit /= 2) {
    product ^= (a & bit) != 0 ? b : 0;
    b = b / 2 ^ (b % 2 != 0 ? kPolynomial : 0);
  }
  return product;
}

// Returns the factor that moves a remainder `bytes` further from the end. It is slow, and meant for
// building tables.
PIXRUSH_HOST_DEVICE constexpr u32 crc_shift(u64 bytes) {
  u32 factor = kCrcOne;
  for (u32 square = kCrcOne >> 8; bytes != 0; bytes /= 2) {
    factor = bytes % 2 != 0 ? crc_multiply(factor, square) : factor;
    square = crc_multiply(square, square);
  }
  return factor;
}

// Multiplies by one factor, a byte at a time. Kernels copy a constant table to shared memory.
struct alignas(16) CrcTable {
  u32 products[4][256];

  [[nodiscard]] __device__ __forceinline__ u32 times(u32 remainder) const {
    return products[0][remainder & 255] ^ products[1][remainder >> 8 & 255] ^
           products[2][remainder >> 16 & 255] ^ products[3][remainder >> 24];
  }
};

constexpr CrcTable crc_table_of(u32 factor) {
  CrcTable table{};
  for (u32 i = 0; i < 4 * 256; ++i) {
    table.products[i / 256][i % 256] = crc_multiply(i % 256 << i / 256 * 8, factor);
  }
  return table;
}

}  // namespace pixrush::png
