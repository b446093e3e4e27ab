// The headers of a BMP file, in the versions of Windows and OS/2.
#pragma once

#include <array>

#include "core/bytes.hpp"

namespace pixrush::bmp {

struct Header {
  u32 width = 0;
  u32 height = 0;
  bool is_top_down = false;
  int bits = 0;  // The bits of a pixel.
  bool is_run_length = false;
  // The bits of red, green, blue and alpha in a pixel of more than 8 bits.
  std::array<u32, 4> masks{};
  std::array<std::array<u8, 4>, 256> palette{};  // Each entry starts with its RGB.
  Bytes icc;                                     // This points into the file.
  size_t pixels_at = 0;

  [[nodiscard]] bool has_palette() const { return bits <= 8; }
  [[nodiscard]] bool has_alpha() const { return masks[3] != 0; }
  // The bytes of an uncompressed row, without and with its padding.
  [[nodiscard]] u64 row_bytes() const { return divide_up(u64{width} * bits, 8); }
  [[nodiscard]] u64 pitch_bytes() const { return round_up(row_bytes(), 4); }
};

// Implements Codec::sniff.
bool has_signature(Bytes file);

Header parse(Bytes file);

}  // namespace pixrush::bmp
