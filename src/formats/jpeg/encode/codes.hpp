// Huffman codes in the form in which the encoder looks them up, for host and device.
#pragma once

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg::encoder {

// An AC symbol is its own index: sixteen times a run of zeros, plus a size. DC sizes follow.
constexpr u32 kEndOfBlock = 0x00;
constexpr u32 kZrl = 0xF0;
constexpr u32 kFirstDcSymbol = 256;
constexpr u32 kCategories = 17;  // The sizes of a difference. Only lossless files use all of them.
constexpr u32 kSymbols = round_up(kFirstDcSymbol + kCategories, 4);

// A code or a count for each symbol, for luma and for chroma.
struct alignas(16) SymbolTables {
  u32 of[2][kSymbols];
};

// An entry has the length in its low bits. Above them are the bits to write, which end in zeros for
// the value that follows the symbol.
constexpr u32 kLengthBits = 5;

// `table` is sixteen counts and then the symbols (T.81 C).
template <class Visit>
PIXRUSH_HOST_DEVICE void for_each_code(const u8* table, const Visit& visit) {
  const u8* symbol = table + kMaxCodeBits;
  u32 code = 0;
  for (u32 length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    for (u32 left = table[length - 1]; left > 0; --left, ++symbol, ++code) {
      visit(*symbol, code, length);
    }
  }
}

// `codes` points to the first entry of the table's class, DC or AC.
PIXRUSH_HOST_DEVICE void derive_codes(const u8* table, u32* codes) {
  for_each_code(table, [codes](u32 symbol, u32 code, u32 length) {
    const u32 size = symbol % 16;
    codes[symbol] = code << size << kLengthBits | (length + size);
  });
}

// In a lossless file a code and its value take up to 31 bits, so no length fits. A leading sentinel
// bit gives the length instead.
PIXRUSH_HOST_DEVICE void derive_lossless_codes(const u8* table, u32* codes) {
  for_each_code(table, [codes](u32 symbol, u32 code, u32 length) {
    codes[symbol] = (1U << length | code) << symbol % 16;
  });
}

}  // namespace pixrush::jpeg::encoder
