// What the PNG standard and RFC 1951 (deflate) fix. For host and device.
#pragma once

#include "core/base.hpp"

namespace pixrush::png {

constexpr u32 kChunkHeadBytes = 8;                     // Length and type.
constexpr u32 kChunkFrameBytes = kChunkHeadBytes + 4;  // And the CRC.

enum class Filter : u8 { none, sub, up, average, paeth };
constexpr u32 kFilters = 5;

constexpr u32 kZlibHeadBytes = 2;
constexpr u32 kAdlerBytes = 4;

enum class BlockType : u8 { stored, fixed, dynamic };

constexpr u32 kWindowBytes = 32768;
constexpr u32 kShortestMatch = 3;
constexpr u32 kLongestMatch = 258;
constexpr u32 kLongestStoredBlock = 65535;

// Literals, the end of a block and lengths share one alphabet.
constexpr u32 kEndOfBlock = 256;
constexpr u32 kFirstLengthSymbol = 257;
constexpr u32 kLiteralSymbols = 286;
constexpr u32 kDistanceSymbols = 30;
constexpr u32 kLongestCode = 15;

// The alphabet in which a dynamic block gives its code lengths (3.2.7).
constexpr u32 kCodeLengthSymbols = 19;
constexpr u32 kLongestCodeLengthCode = 7;
constexpr u32 kRepeatLast = 16;  // 3 to 6 times.
constexpr u32 kFewZeros = 17;    // 3 to 10.
constexpr u32 kManyZeros = 18;   // 11 to 138.

// The symbol whose code length stands at `place` in a block's header: 16, 17, 18, 0, and then
// outward from 8.
PIXRUSH_HOST_DEVICE constexpr u32 code_length_symbol_at(u32 place) {
  if (place < 4) {
    return (kRepeatLast + place) % kCodeLengthSymbols;
  }
  return place % 2 == 0 ? 6 + place / 2 : 9 - place / 2;
}

// The values that a symbol stands for: `least` plus what its extra bits say (3.2.5).
struct SymbolRange {
  u32 least;
  u32 extra_bits;
};

PIXRUSH_HOST_DEVICE constexpr SymbolRange lengths_of(u32 symbol) {
  const u32 index = symbol - kFirstLengthSymbol;
  if (symbol == kLiteralSymbols - 1) {
    return {kLongestMatch, 0};
  }
  if (index < 8) {
    return {kShortestMatch + index, 0};
  }
  const u32 extra_bits = index / 4 - 1;
  return {kShortestMatch + ((4 + index % 4) << extra_bits), extra_bits};
}

PIXRUSH_HOST_DEVICE constexpr SymbolRange distances_of(u32 symbol) {
  if (symbol < 4) {
    return {1 + symbol, 0};
  }
  const u32 extra_bits = symbol / 2 - 1;
  return {1 + ((2 + symbol % 2) << extra_bits), extra_bits};
}

}  // namespace pixrush::png
