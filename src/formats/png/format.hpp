// The constants of the PNG specification and the layout of a file's samples, for host and device.
#pragma once

#include "deflate/format.hpp"

namespace pixrush::png {

using flate::BlockType;
using flate::distances_of;
using flate::kZlibHeaderBytes;
using flate::lengths_of;

constexpr u32 kChunkHeaderBytes = 8;                        // The length and the type.
constexpr u32 kChunkOverheadBytes = kChunkHeaderBytes + 4;  // The header and the CRC.

enum class Filter : u8 { none, sub, up, average, paeth };
constexpr u32 kFilters = 5;

constexpr u32 kAdam7Passes = 7;

// The pixels of one Adam7 pass: every 2^shift-th column and row, starting from `left` and `top`.
struct PassGrid {
  u32 left = 0;
  u32 top = 0;
  u32 shift_x = 0;
  u32 shift_y = 0;
};

// Each pass after the first halves the gaps, horizontally and vertically by turns.
PIXRUSH_HOST_DEVICE constexpr PassGrid adam7_grid(u32 pass) {
  if (pass == 0) {
    return {0, 0, 3, 3};
  }
  const u32 shift = 3 - (pass - 1) / 2;
  return pass % 2 == 1 ? PassGrid{1U << (shift - 1), 0, shift, shift}
                       : PassGrid{0, 1U << (shift - 1), shift - 1, shift};
}

PIXRUSH_HOST_DEVICE u32 adam7_pass_of(u32 x, u32 y) {
  const u32 x_zeros = lowest_bit(x | 8);
  const u32 y_zeros = lowest_bit(y | 8);
  return x_zeros < y_zeros ? 5 - 2 * x_zeros : 6 - 2 * y_zeros;
}

struct PassSize {
  u64 row_bytes;  // This excludes the filter type byte.
  u32 rows;       // 0 if the pass has no pixels.

  [[nodiscard]] u64 inflated_bytes() const { return (row_bytes + 1) * rows; }
};

struct Shape {
  u32 width = 0;
  u32 height = 0;
  u32 bits = 8;      // The bit depth of a sample or a palette index.
  u32 channels = 1;  // A palette index counts as one channel.
  bool is_interlaced = false;
  bool has_key = false;
  u32 key[3] = {};  // The samples of the transparent colour, from tRNS.

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 passes() const { return is_interlaced ? kAdam7Passes : 1; }
  // Returns the distance in bytes to a filter's left neighbour.
  [[nodiscard]] u32 pixel_bytes() const { return divide_up(bits * channels, 8); }

  [[nodiscard]] PassSize size_of(u32 pass) const {
    const PassGrid grid = is_interlaced ? adam7_grid(pass) : PassGrid{};
    const u64 columns = (u64{width} + (1U << grid.shift_x) - 1 - grid.left) >> grid.shift_x;
    const u32 rows = (height + (1U << grid.shift_y) - 1 - grid.top) >> grid.shift_y;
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

// Scales samples up to a file's depth by left bit replication, as the PNG specification recommends.
// So the largest value becomes white, and a right shift restores each sample.
class Scaler {
 public:
  Scaler() = default;
  Scaler(u32 bits, u32 depth) : bits_(bits), surplus_bits_(round_up(depth, bits) - depth) {
    for (u32 filled = 0; filled < depth; filled += bits) {
      copies_ |= 1U << filled;
    }
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_in_range(u32 sample) const {
    return sample >> bits_ == 0;
  }
  PIXRUSH_HOST_DEVICE u32 operator()(u32 sample) const { return sample * copies_ >> surplus_bits_; }

 private:
  u32 bits_ = 0;
  u32 surplus_bits_ = 0;
  u32 copies_ = 0;
};

}  // namespace pixrush::png
