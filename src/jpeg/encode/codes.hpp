// Huffman codes in the form that the encoder's kernels look them up. For host and device.
#pragma once

#include "jpeg/format.hpp"

namespace pixrush::jpeg::encoder {

// An AC symbol is its own index: sixteen times a run of zeros, plus a size. DC sizes follow.
constexpr u32 kEndOfBlock = 0x00;
constexpr u32 kSixteenZeros = 0xF0;
constexpr u32 kFirstDcSymbol = 256;
constexpr u32 kSymbols = kFirstDcSymbol + 16;

// For luma and for chroma, a code or a count for each symbol.
struct alignas(16) SymbolTables {
  u32 of[2][kSymbols];
};

// A code has a length in its low bits, and above them the bits to write, which end in zeros for the
// value that follows the symbol.
constexpr u32 kLengthBits = 5;

// `table` is sixteen counts and then the symbols (T.81 C). `codes` starts at the class's first.
PIXRUSH_HOST_DEVICE void derive_codes(const u8* table, u32* codes) {
  const u8* symbol = table + kMaxCodeBits;
  u32 code = 0;
  for (u32 length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    for (u32 left = table[length - 1]; left > 0; --left, ++symbol, ++code) {
      const u32 size = *symbol % 16;
      codes[*symbol] = code << size << kLengthBits | (length + size);
    }
  }
}

}  // namespace pixrush::jpeg::encoder
