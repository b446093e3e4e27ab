// How the default coverage tells an image's picture from what a warp has put around it. For host
// and device.
//
// A pixel without weight is hidden. It is ground unless another layer has weight there and is not
// far brighter. Interpolation and JPEG mix the ground into the pixels beside it, which are the
// fringe. So hidden pixels near ground are no picture, and pixels with weight count the less the
// nearer to it they are.
//
// A first pass finds the ground, and a second one marks the pixels near it. Both work in squares of
// 8 x 8 pixels of the canvas.
#pragma once

#include "ops/blend/pass.hpp"

namespace pixrush::ops::blend {

constexpr int kSquareSide = 8;

// A byte for each row from the top, with a bit for each pixel from the left.
struct alignas(16) Square {
  u64 hidden;
  u64 ground;
};

// A word for each row, with a mark of four bits for each pixel from the left.
struct alignas(32) Marks {
  u32 rows[kSquareSide];
};

// The low bits of a mark are the pixel's grade. That is kGround on ground, and one less for each
// pixel further from it. Lanczos's ripples end within this distance.
constexpr u32 kGround = 7;
// A hidden pixel with this bit is picture only if another layer has weight there, and the very same
// samples. The exception lets an image that is blended with itself come back unchanged.
constexpr u32 kDoubtful = 8;

// The black around a tile may be too narrow to show, as after a shift by part of a pixel. So hidden
// pixels are doubtful too where all of them lie this close to their image's edge.
constexpr int kEdgePixels = 4;
// A mark depends on no pixel that is further away.
constexpr int kFringeReach = 2 * kSquareSide + kEdgePixels;

// What a pixel's weight and coverage are multiplied by: a 16th for each grade.
PIXRUSH_HOST_DEVICE float factor_of(u32 mark) {
  return bits_as<float>(bits_as<u32>(1.0F) - ((mark & kGround) << 25));
}

// The last of two or four channels is alpha, and is compared apart: black may be opaque.
PIXRUSH_HOST_DEVICE int colors_among(int channels) { return channels - 1 + channels % 2; }

// These order samples by their magnitude. Those of what is no number are the largest.
PIXRUSH_HOST_DEVICE u32 magnitude_bits(float sample) { return bits_as<u32>(sample) & 0x7FFFFFFF; }

// Of the largest magnitude_bits() of two pixels. A ratio suits every type and range, and this one
// takes in the black of video and of JPEG, but no usual difference in exposure.
PIXRUSH_HOST_DEVICE bool is_far_darker(u32 peak, u32 other_peak) {
  return 8 * bits_as<float>(peak) < bits_as<float>(other_peak);
}

// The squares that a box of pixels meets.
PIXRUSH_HOST_DEVICE Box squares_of(const Box& box) {
  constexpr u32 kSide = kSquareSide;
  return {static_cast<int>(box.left / kSide), static_cast<int>(box.top / kSide),
          static_cast<int>((box.right + kSide - 1) / kSide),
          static_cast<int>((box.bottom + kSide - 1) / kSide)};
}

// Where the pass has one of a layer's squares, and its marks.
PIXRUSH_HOST_DEVICE size_t square_index(const Layer& layer, int column, int row) {
  const Box squares = squares_of(layer.box);
  return layer.first_square + static_cast<size_t>(row - squares.top) * squares.width() +
         (column - squares.left);
}

PIXRUSH_HOST_DEVICE bool has_marks(const Pass& pass, const Layer& layer) {
  return pass.marks != nullptr && layer.mask.data != nullptr;
}

// The pixels of a square that are within a box.
PIXRUSH_HOST_DEVICE u64 pixels_within(const Box& box, int column, int row) {
  const auto before = [](int end, int square) {
    return clamp_to(end - square * kSquareSide, kSquareSide);
  };
  // In two steps, since a shift by 64 is undefined.
  const auto rows = [](int count) { return (u64{1} << 4 * count << 4 * count) - 1; };
  const u64 across = ((1U << before(box.right, column)) - 1) & ~0U << before(box.left, column);
  return across * 0x0101010101010101 & rows(before(box.bottom, row)) & ~rows(before(box.top, row));
}

// Bit i of the lowest byte becomes bit 4i.
PIXRUSH_HOST_DEVICE u32 spread_bits(u32 bits) {
  bits &= 0xFF;
  bits = (bits | bits << 12) & 0x000F000F;
  bits = (bits | bits << 6) & 0x03030303;
  return (bits | bits << 3) & 0x11111111;
}

// Adds the grades to the marks of the middle one of 3 x 3 squares. The ground grows by a pixel at a
// time, and each time adds one to all that it covers.
PIXRUSH_HOST_DEVICE void add_grades(const u64 (&ground)[3][3], Marks& marks) {
  constexpr int kRows = 3 * kSquareSide;
  u32 rows[kRows];
  for (int y = 0; y < kRows; ++y) {
    rows[y] = 0;
    for (int i = 0; i < 3; ++i) {
      rows[y] |= (ground[y / kSquareSide][i] >> y % kSquareSide * 8 & 0xFF) << i * kSquareSide;
    }
  }
  for (u32 grade = 0; grade < kGround; ++grade) {
    for (int y = 0; y < kSquareSide; ++y) {
      marks.rows[y] += spread_bits(rows[kSquareSide + y] >> kSquareSide);
    }
    u32 above = rows[0];
    for (int y = 1; y < kRows - 1; ++y) {
      const u32 any = above | rows[y] | rows[y + 1];
      above = rows[y];
      rows[y] = any | any << 1 | any >> 1;
    }
  }
}

// Whether the layer has a hidden pixel away from its edge, in a square or in one that touches it.
PIXRUSH_HOST_DEVICE bool hides_picture(const Pass& pass, const Layer& layer, int column, int row) {
  const Box& box = layer.box;
  const Box inner{box.left + kEdgePixels, box.top + kEdgePixels, box.right - kEdgePixels,
                  box.bottom - kEdgePixels};
  for (int y = row - 1; y <= row + 1; ++y) {
    for (int x = column - 1; x <= column + 1; ++x) {
      const u64 pixels = pixels_within(inner, x, y);
      if (pixels != 0 && (pass.squares[square_index(layer, x, y)].hidden & pixels) != 0) {
        return true;
      }
    }
  }
  return false;
}

// The second pass, for one square.
PIXRUSH_HOST_DEVICE void mark_square(const Pass& pass, const Layer& layer, int column, int row) {
  const Box squares = squares_of(layer.box);
  const size_t index = square_index(layer, column, row);
  const Square* own = pass.squares + index;
  u64 ground[3][3];
  u64 any_ground = 0;
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) {
      const bool exists = squares.meets({column + x, row + y, column + x + 1, row + y + 1});
      ground[y + 1][x + 1] = exists ? own[y * squares.width() + x].ground : 0;
      any_ground |= ground[y + 1][x + 1];
    }
  }
  Marks marks{};
  if (own->hidden != 0 && (any_ground != 0 || !hides_picture(pass, layer, column, row))) {
    for (int y = 0; y < kSquareSide; ++y) {
      marks.rows[y] = kDoubtful * spread_bits(own->hidden >> y * 8);
    }
  }
  if (any_ground != 0) {
    add_grades(ground, marks);
  }
  pass.marks[index] = marks;
}

// The kernels take a layer's squares in columns of this many, each from the top. So a warp has 64 x
// 32 pixels, and few warps meet a mask's edge.
constexpr u32 kSquaresAcross = 8;

inline size_t square_blocks(const Box& box) {
  const Box squares = squares_of(box);
  return divide_up(round_up<size_t>(squares.width(), kSquaresAcross) * squares.height(), kThreads);
}

}  // namespace pixrush::ops::blend
