// The meaning of a Huffman symbol, for host and device.
#pragma once

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

// The ways in which scans interpret a table's symbols.
enum class Alphabet : u8 {
  differences,  // DC and lossless differences.
  ac,
  ac_12bit,
  band,  // Progressive AC, which has EOB runs.
};

struct Symbol {
  // The run of an EOB symbol, which takes any block past its end.
  static constexpr u32 kRunToEnd = 63;
  static constexpr u32 kMaxSize = 15;

  u32 bits;

  static PIXRUSH_HOST_DEVICE Symbol make(u32 code_length, u32 size, u32 run) {
    return {(code_length + size) | size << 5 | run << 10};
  }
  static PIXRUSH_HOST_DEVICE Symbol invalid() { return make(kMaxCodeBits, kMaxSize, kRunToEnd); }

  static PIXRUSH_HOST_DEVICE Symbol of(Alphabet alphabet, u32 code_length, u32 byte) {
    // A larger coefficient is outside the range in which libjpeg-turbo's 8-bit paths agree.
    constexpr u32 kMaxAcSize = 12;
    const u32 size = byte & 15;
    const u32 run = byte >> 4;
    if (alphabet == Alphabet::ac && size > kMaxAcSize) {
      return invalid();
    }
    if (alphabet != Alphabet::differences && size == 0 && run != 15) {
      return make(code_length, alphabet == Alphabet::band ? run : 0, kRunToEnd);
    }
    return make(code_length, size, run);
  }

  // The number of bits in the code and the value together.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 length() const { return bits & 31; }
  // The number of bits in the value.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 size() const { return bits >> 5 & 31; }
  // The number of zero coefficients before the value.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 run() const { return bits >> 10; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool ends_block() const { return bits >= kRunToEnd << 10; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_invalid() const { return bits == invalid().bits; }
  // This applies only to the symbols of a lossless scan.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_category_16() const { return run() == 1; }

  // In the following functions, `window` holds the symbol's bits, with the first bit highest.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 extra_bits(u32 window) const {
    return window >> (32 - length()) & ((1U << size()) - 1);
  }
  // Implements EXTEND (T.81 F.2.2.1).
  [[nodiscard]] PIXRUSH_HOST_DEVICE int value(u32 window) const {
    const u32 ones = (1U << size()) - 1;
    const u32 extra = extra_bits(window);
    return static_cast<int>(2 * extra > ones ? extra : extra - ones);
  }
  // Returns the difference modulo 65,536. Category 16 reads as a run of 1, and always means 32,768
  // (T.81 H.1.2.2).
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 difference(u32 window) const {
    return (value(window) + (run() << 15)) & 0xFFFF;
  }
  // Decodes the Cornell encoder's category 16, whose 16 extra bits length() leaves out.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 cornell_difference(u32 window) const {
    const u32 extra = window << length() >> 16;
    return extra < 0x8000 ? extra + 1 : extra;
  }
  // Returns the number of blocks that an EOB symbol ends, or 0 if the symbol is invalid.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 blocks_ended(u32 window) const {
    return is_invalid() ? 0 : (1U << size()) + extra_bits(window);
  }
};

}  // namespace pixrush::jpeg
