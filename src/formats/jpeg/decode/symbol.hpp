// What a Huffman symbol stands for. For host and device.
#pragma once

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

// The ways in which scans understand a table's bytes.
enum class Alphabet : u8 {
  differences,  // DC, and lossless.
  ac,
  deep_ac,
  band,  // Progressive AC, where an end of block can stand for a run of them.
};

struct Symbol {
  // A run that takes any block past its end. The symbols that end a block have it.
  static constexpr u32 kRunToEnd = 63;
  static constexpr u32 kLargestSize = 15;

  u32 bits;

  static PIXRUSH_HOST_DEVICE Symbol make(u32 code_length, u32 size, u32 run) {
    return {(code_length + size) | size << 5 | run << 10};
  }
  static PIXRUSH_HOST_DEVICE Symbol invalid() {
    return make(kMaxCodeBits, kLargestSize, kRunToEnd);
  }

  static PIXRUSH_HOST_DEVICE Symbol of(Alphabet alphabet, u32 code_length, u32 byte) {
    // A coefficient of more bits is outside the range in which libjpeg-turbo's 8-bit paths agree.
    constexpr u32 kLargestAcSize = 12;
    const u32 size = byte & 15;
    const u32 run = byte >> 4;
    if (alphabet == Alphabet::ac && size > kLargestAcSize) {
      return invalid();
    }
    if (alphabet != Alphabet::differences && size == 0 && run != 15) {
      return make(code_length, alphabet == Alphabet::band ? run : 0, kRunToEnd);
    }
    return make(code_length, size, run);
  }

  // Of code and value together.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 length() const { return bits & 31; }
  // Of the value.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 size() const { return bits >> 5 & 31; }
  // The zero coefficients before the value.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 run() const { return bits >> 10; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool ends_block() const { return bits >= kRunToEnd << 10; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_invalid() const { return bits == invalid().bits; }
  // For a symbol of a lossless scan.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_category_16() const { return run() == 1; }

  // In all that follow, `window` holds the symbol's bits, first bit highest.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 extra_bits(u32 window) const {
    return window >> (32 - length()) & ((1U << size()) - 1);
  }
  // T.81 F.2.2.1.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int value(u32 window) const {
    const u32 ones = (1U << size()) - 1;
    const u32 extra = extra_bits(window);
    return static_cast<int>(2 * extra > ones ? extra : extra - ones);
  }
  // Modulo 65,536. Category 16 reads as a run of 1, and has the one value (T.81 H.1.2.2).
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 difference(u32 window) const {
    return (value(window) + (run() << 15)) & 0xFFFF;
  }
  // For category 16 as the Cornell encoder writes it, with 16 extra bits that length() leaves out.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 cornell_difference(u32 window) const {
    const u32 extra = window << length() >> 16;
    return extra < 0x8000 ? extra + 1 : extra;
  }
  // For a symbol that ends a block: how many it ends, or 0 if it is invalid.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 blocks_ended(u32 window) const {
    return is_invalid() ? 0 : (1U << size()) + extra_bits(window);
  }
};

}  // namespace pixrush::jpeg
