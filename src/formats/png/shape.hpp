// How a PNG file lays out its samples. For host and device.
#pragma once

#include "core/base.hpp"

namespace pixrush::png {

constexpr u32 kInterlacedPasses = 7;

// The pixels that one pass holds: from a first column and row, every 2^shift-th.
struct Lattice {
  u32 left = 0;
  u32 top = 0;
  u32 shift_x = 0;
  u32 shift_y = 0;
};

// After the first, each of Adam7's passes halves the gaps, across and down in turn.
PIXRUSH_HOST_DEVICE constexpr Lattice interlaced_lattice(u32 pass) {
  if (pass == 0) {
    return {0, 0, 3, 3};
  }
  const u32 shift = 3 - (pass - 1) / 2;
  return pass % 2 == 1 ? Lattice{1U << (shift - 1), 0, shift, shift}
                       : Lattice{0, 1U << (shift - 1), shift - 1, shift};
}

PIXRUSH_HOST_DEVICE u32 interlaced_pass_of(u32 x, u32 y) {
  const u32 across = lowest_bit(x | 8);
  const u32 down = lowest_bit(y | 8);
  return across < down ? 5 - 2 * across : 6 - 2 * down;
}

struct PassSize {
  u64 row_bytes;  // Without the byte that names the filter.
  u32 rows;       // 0 if the pass has no pixels.

  [[nodiscard]] u64 inflated_bytes() const { return (row_bytes + 1) * rows; }
};

struct Shape {
  u32 width = 0;
  u32 height = 0;
  u32 bits = 8;      // Of a sample or an index.
  u32 channels = 1;  // An index is one.
  bool is_interlaced = false;
  bool has_key = false;
  u32 key[3] = {};  // The samples of the one colour that is transparent.

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 passes() const {
    return is_interlaced ? kInterlacedPasses : 1;
  }
  // How far back a filter's left neighbour is.
  [[nodiscard]] u32 pixel_bytes() const { return divide_up(bits * channels, 8); }

  [[nodiscard]] PassSize size_of(u32 pass) const {
    const Lattice lattice = is_interlaced ? interlaced_lattice(pass) : Lattice{};
    const u64 columns =
        (u64{width} + (1U << lattice.shift_x) - 1 - lattice.left) >> lattice.shift_x;
    const u32 rows = (height + (1U << lattice.shift_y) - 1 - lattice.top) >> lattice.shift_y;
    return {divide_up(columns * channels * bits, 8), columns == 0 ? 0 : rows};
  }

  [[nodiscard]] u64 inflated_bytes() const {
    u64 bytes = 0;
    for (u32 pass = 0; pass < passes(); ++pass) {
      bytes += size_of(pass).inflated_bytes();
    }
    return bytes;
  }
};

}  // namespace pixrush::png
