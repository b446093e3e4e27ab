// The constants of zlib (RFC 1950) and deflate (RFC 1951), for host and device.
//
// This folder's namespace is `flate`, because `deflate` and `inflate` would hide zlib's functions.
#pragma once

#include "core/base.hpp"

namespace pixrush::flate {

constexpr u32 kZlibHeaderBytes = 2;
constexpr u32 kAdlerBytes = 4;
constexpr u32 kAdlerModulus = 65521;

// Returns the Adler-32 of `count` bytes from their sum, and from the sum of each byte times its
// index. Either sum may already be reduced by the modulus, so threads can compute it in parts.
PIXRUSH_HOST_DEVICE constexpr u32 adler_of(u64 count, u64 sum, u64 weighted_sum) {
  const u64 low = (sum + 1) % kAdlerModulus;
  const u64 high =
      (count % kAdlerModulus * low + kAdlerModulus - weighted_sum % kAdlerModulus) % kAdlerModulus;
  return static_cast<u32>(high << 16 | low);
}

PIXRUSH_HOST_DEVICE u32 big_endian_word(const u8* bytes) {
  return u32{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

enum class BlockType : u8 { stored, fixed, dynamic };

constexpr u32 kWindowBytes = 32768;
constexpr u32 kMinMatch = 3;
constexpr u32 kMaxMatch = 258;
constexpr u32 kMaxStoredBytes = 65535;

// Literals, the end of a block and lengths share one alphabet.
constexpr u32 kEndOfBlock = 256;
constexpr u32 kFirstLengthSymbol = 257;
constexpr u32 kLiteralSymbols = 286;
constexpr u32 kDistanceSymbols = 30;
constexpr u32 kMaxCodeBits = 15;

// The kernels give both alphabets one numbering, in which each alphabet fills whole warps. The two
// extra slots of each alphabet are the unused symbols of the fixed code.
constexpr u32 kFirstDistanceSlot = kLiteralSymbols + 2;
constexpr u32 kSymbolSlots = kFirstDistanceSlot + kDistanceSymbols + 2;

// Returns the length of a symbol's fixed Huffman code (3.2.6).
PIXRUSH_HOST_DEVICE constexpr u32 fixed_code_length(u32 slot) {
  if (slot >= kFirstDistanceSlot) {
    return 5;
  }
  if (slot >= kEndOfBlock) {
    return slot < 280 ? 7 : 8;
  }
  return slot < 144 ? 8 : 9;
}

// The alphabet in which a dynamic block gives its code lengths (3.2.7).
constexpr u32 kCodeLengthSymbols = 19;
constexpr u32 kMaxCodeLengthBits = 7;
constexpr u32 kRepeatPrevious = 16;   // 3 to 6 times.
constexpr u32 kRepeatZeroShort = 17;  // 3 to 10 times.
constexpr u32 kRepeatZeroLong = 18;   // 11 to 138 times.

// Returns the symbol whose code length comes at `index` in a block's header. The order is 16, 17,
// 18, 0, and then outward from 8.
PIXRUSH_HOST_DEVICE constexpr u32 code_length_symbol_at(u32 index) {
  if (index < 4) {
    return (kRepeatPrevious + index) % kCodeLengthSymbols;
  }
  return index % 2 == 0 ? 6 + index / 2 : 9 - index / 2;
}

// The values that a symbol stands for: `base` plus the value of its extra bits (3.2.5).
struct SymbolRange {
  u32 base;
  u32 extra_bits;
};

PIXRUSH_HOST_DEVICE constexpr SymbolRange lengths_of(u32 symbol) {
  const u32 index = symbol - kFirstLengthSymbol;
  if (symbol == kLiteralSymbols - 1) {
    return {kMaxMatch, 0};
  }
  if (index < 8) {
    return {kMinMatch + index, 0};
  }
  const u32 extra_bits = index / 4 - 1;
  return {kMinMatch + ((4 + index % 4) << extra_bits), extra_bits};
}

PIXRUSH_HOST_DEVICE constexpr SymbolRange distances_of(u32 symbol) {
  if (symbol < 4) {
    return {1 + symbol, 0};
  }
  const u32 extra_bits = symbol / 2 - 1;
  return {1 + ((2 + symbol % 2) << extra_bits), extra_bits};
}

}  // namespace pixrush::flate
