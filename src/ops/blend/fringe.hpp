// How the default coverage tells an image's content from the background that a warp has put around
// it. Host and device code share this file.
//
// A pixel of weight 0 is masked. A masked pixel is background unless another layer has weight there
// and is not far brighter. Interpolation and JPEG mix the background into the adjacent pixels,
// which form the fringe. Masked pixels near background are therefore invalid, and other pixels lose
// weight the closer they are to background.
//
// The first pass finds the background, and the second marks the pixels near it. Both work in
// squares of 8 x 8 pixels of the canvas.
#pragma once

#include "ops/blend/pass.hpp"

namespace pixrush::ops::blend {

constexpr int kSquareSide = 8;

// The bitmaps of a square. Each has one byte per row from the top, and one bit per pixel from the
// left.
struct SquareBits {
  u64 masked;
  u64 background;
  u64 identical;  // The masked pixels where another layer has weight and identical samples.
};

// The marks of a square: one word per row, and four bits per pixel from the left.
struct alignas(32) SquareMarks {
  u32 rows[kSquareSide];
};

// The low three bits of a mark are the pixel's proximity to background. The proximity is
// kMaxProximity on background, and falls by one per pixel of distance. The ringing of a Lanczos
// filter ends within this distance.
constexpr u32 kMaxProximity = 7;
// A masked pixel near background gets this bit, unless it is identical in another layer. The
// exception lets an image that is blended with itself come back unchanged.
constexpr u32 kInvalid = 8;

// The black around a tile may be too narrow to detect, as after a shift by part of a pixel. Masked
// pixels therefore also get kInvalid where all of them lie this close to their image's edge.
constexpr int kEdgePixels = 4;
// A mark depends only on pixels within this distance.
constexpr int kFringeRadius = 2 * kSquareSide + kEdgePixels;

// Returns the factor for a pixel's weight and coverage, which is 16^-proximity.
PIXRUSH_HOST_DEVICE float attenuation_of(u32 mark) {
  return bits_as<float>(bits_as<u32>(1.0F) - ((mark & kMaxProximity) << 25));
}

// The last of two or four channels is alpha. Alpha is compared separately, since black may be
// opaque.
PIXRUSH_HOST_DEVICE int num_color_channels(int channels) { return channels - 1 + channels % 2; }

// Returns bits that order samples by magnitude. A NaN compares as the largest.
PIXRUSH_HOST_DEVICE u32 magnitude_bits(float sample) { return bits_as<u32>(sample) & 0x7FFFFFFF; }

// Compares two pixels by their largest magnitude_bits(). A ratio suits every type and range. The
// ratio 8 catches the black of video and of JPEG, but no usual difference in exposure.
PIXRUSH_HOST_DEVICE bool is_far_darker(u32 magnitude, u32 other_magnitude) {
  return 8 * bits_as<float>(magnitude) < bits_as<float>(other_magnitude);
}

// Returns the squares that a box of pixels intersects.
PIXRUSH_HOST_DEVICE Box squares_of(const Box& box) {
  constexpr u32 kSide = kSquareSide;
  return {static_cast<int>(box.left / kSide), static_cast<int>(box.top / kSide),
          static_cast<int>((box.right + kSide - 1) / kSide),
          static_cast<int>((box.bottom + kSide - 1) / kSide)};
}

// Returns the index of one of a layer's squares in `Pass::squares` and `Pass::marks`.
PIXRUSH_HOST_DEVICE size_t square_index(const Layer& layer, int column, int row) {
  const Box squares = squares_of(layer.box);
  return layer.first_square + static_cast<size_t>(row - squares.top) * squares.width() +
         (column - squares.left);
}

PIXRUSH_HOST_DEVICE bool has_marks(const Pass& pass, const Layer& layer) {
  return pass.marks != nullptr && layer.mask.data != nullptr;
}

// Returns the bitmap of a square's pixels that lie within a box.
PIXRUSH_HOST_DEVICE u64 pixels_within(const Box& box, int column, int row) {
  const auto before = [](int end, int square) {
    return clamp_to(end - square * kSquareSide, kSquareSide);
  };
  // The shift takes two steps, since a shift by 64 is undefined.
  const auto rows = [](int count) { return (u64{1} << 4 * count << 4 * count) - 1; };
  const u64 row_bits = ((1U << before(box.right, column)) - 1) & ~0U << before(box.left, column);
  return row_bits * 0x0101010101010101 & rows(before(box.bottom, row)) &
         ~rows(before(box.top, row));
}

// Bit i of the lowest byte becomes bit 4i.
PIXRUSH_HOST_DEVICE u32 spread_bits(u32 bits) {
  bits &= 0xFF;
  bits = (bits | bits << 12) & 0x000F000F;
  bits = (bits | bits << 6) & 0x03030303;
  return (bits | bits << 3) & 0x11111111;
}

// Adds the proximities to the marks of the central square of 3 x 3. The background is dilated by
// one pixel at a time, and each step adds 1 to every pixel that the background covers. Each step
// covers what the one before it did, so a bit of the sums is the parity of some of the steps.
PIXRUSH_HOST_DEVICE void add_proximity(const u64 (&background)[3][3], SquareMarks& marks) {
  constexpr int kRows = 3 * kSquareSide;
  u32 rows[kRows];
  for (int y = 0; y < kRows; ++y) {
    rows[y] = 0;
    for (int i = 0; i < 3; ++i) {
      rows[y] |= (background[y / kSquareSide][i] >> y % kSquareSide * 8 & 0xFF) << i * kSquareSide;
    }
  }
  constexpr int kBits = 3;
  u32 sums[kBits][kSquareSide] = {};
  for (u32 proximity = kMaxProximity; proximity > 0; --proximity) {
    for (int bit = 0; bit < kBits && proximity % (1U << bit) == 0; ++bit) {
      for (int y = 0; y < kSquareSide; ++y) {
        sums[bit][y] ^= rows[kSquareSide + y];
      }
    }
    u32 above = rows[0];
    for (int y = 1; y < kRows - 1; ++y) {
      const u32 dilated = above | rows[y] | rows[y + 1];
      above = rows[y];
      rows[y] = dilated | dilated << 1 | dilated >> 1;
    }
  }
  for (int bit = 0; bit < kBits; ++bit) {
    for (int y = 0; y < kSquareSide; ++y) {
      marks.rows[y] += spread_bits(sums[bit][y] >> kSquareSide) << bit;
    }
  }
}

// Returns whether the given square or an adjacent square has a masked pixel that is not near the
// layer's edge.
PIXRUSH_HOST_DEVICE bool has_masked_interior(const Pass& pass, const Layer& layer, int column,
                                             int row) {
  const Box& box = layer.box;
  const Box inner{box.left + kEdgePixels, box.top + kEdgePixels, box.right - kEdgePixels,
                  box.bottom - kEdgePixels};
  for (int y = row - 1; y <= row + 1; ++y) {
    for (int x = column - 1; x <= column + 1; ++x) {
      const u64 pixels = pixels_within(inner, x, y);
      if (pixels != 0 && (pass.squares[square_index(layer, x, y)].masked & pixels) != 0) {
        return true;
      }
    }
  }
  return false;
}

// Runs the second pass on one square.
PIXRUSH_HOST_DEVICE void mark_square(const Pass& pass, const Layer& layer, int column, int row) {
  const Box squares = squares_of(layer.box);
  const size_t index = square_index(layer, column, row);
  const SquareBits* center = pass.squares + index;
  u64 background[3][3];
  u64 any_background = 0;
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) {
      const bool exists = squares.intersects({column + x, row + y, column + x + 1, row + y + 1});
      background[y + 1][x + 1] = exists ? center[y * squares.width() + x].background : 0;
      any_background |= background[y + 1][x + 1];
    }
  }
  SquareMarks marks{};
  if (center->masked != 0 &&
      (any_background != 0 || !has_masked_interior(pass, layer, column, row))) {
    for (int y = 0; y < kSquareSide; ++y) {
      marks.rows[y] = kInvalid * spread_bits((center->masked & ~center->identical) >> y * 8);
    }
  }
  if (any_background != 0) {
    add_proximity(background, marks);
  }
  pass.marks[index] = marks;
}

// The kernels traverse a layer's squares in columns of this width, each from the top. A warp thus
// covers 64 x 32 pixels, and few warps meet the edge of a mask.
constexpr u32 kSquaresPerLine = 8;

inline size_t square_blocks(const Box& box) {
  const Box squares = squares_of(box);
  return divide_up(round_up<size_t>(squares.width(), kSquaresPerLine) * squares.height(), kThreads);
}

}  // namespace pixrush::ops::blend
