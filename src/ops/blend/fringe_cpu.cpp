// The two passes of fringe.hpp on the CPU.
#include <cstring>

#include "ops/blend/fringe.hpp"
#include "ops/blend/runs.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr int kTileSquareRows = 8;

// The largest magnitude_bits() of each pixel of a run, for the colours and for alpha.
struct RunMagnitudes {
  RunMagnitudes(const PlanePointers& planes, int channels, int count) {
    find_max_magnitudes(planes, 0, num_color_channels(channels), count, color.data());
    find_max_magnitudes(planes, num_color_channels(channels), channels, count, alpha.data());
  }

  RunOf<u32> color;
  RunOf<u32> alpha;
};

// Flags the masked pixels, and returns whether there are any.
PIXRUSH_VECTORIZED bool flag_masked(const float* weights, int count, u8* __restrict flags) {
  u8 any = 0;
  for (int i = 0; i < count; ++i) {
    flags[i] = static_cast<u8>(weights[i] == 0);
    any |= flags[i];
  }
  return any != 0;
}

// Clears each flag, starting at `first`, where the other layer has weight and is not far brighter.
PIXRUSH_VECTORIZED void clear_unless_background(const RunMagnitudes& current, int first,
                                                const RunMagnitudes& other, const float* weights,
                                                int count, u8* __restrict flags) {
  for (int i = 0; i < count; ++i) {
    flags[first + i] &= u32{weights[i] == 0} |
                        u32{is_far_darker(current.color[first + i], other.color[i])} |
                        u32{is_far_darker(current.alpha[first + i], other.alpha[i])};
  }
}

// Sets each flag, starting at `first`, where the other layer has weight and identical samples.
PIXRUSH_VECTORIZED void flag_identical(PlanePointers current, int first, PlanePointers other,
                                       int channels, int count, u8* __restrict flags) {
  float* matches = other[channels + 1];
  std::copy_n(other[channels], count, matches);
  for (int c = 0; c < channels; ++c) {
    PIXRUSH_IVDEP
    for (int i = 0; i < count; ++i) {
      matches[i] = zero_unless(current[c][first + i] == other[c][i], matches[i]);
    }
  }
  for (int i = 0; i < count; ++i) {
    flags[first + i] |= static_cast<u8>(matches[i] > 0);
  }
}

// Byte i, which is 0 or 1, becomes bit i.
u64 pack_flags(const u8* flags) {
  u64 bytes = 0;
  std::memcpy(&bytes, flags, sizeof bytes);
  return bytes * 0x0102040810204080 >> 56;
}

bool is_known_unmasked(const Layer& layer, const Box& row) {
  const u8* mask = layer.mask.row(row.top - layer.box.top) + (row.left - layer.box.left);
  return layer.mask_dtype == DType::uint8 && std::memchr(mask, 0, row.width()) == nullptr;
}

// Adds a run's bits to the squares that the run intersects, the first of which is `squares[0]`.
void add_run(const Pass& pass, u32 index, const Box& row, SquareBits* squares) {
  const Layer& layer = pass.layers[index];
  PlaneRuns runs;
  const PlanePointers planes = pointers_to(runs, 0);
  const int skipped = row.left % kSquareSide;
  RunOf<u8> masked{};
  read_weights(layer, row, planes[pass.channels]);
  if (!flag_masked(planes[pass.channels], row.width(), &masked[skipped])) {
    return;
  }
  RunOf<u8> background = masked;
  RunOf<u8> identical{};
  read_colors(pass, layer, row, planes);
  const RunMagnitudes current(planes, pass.channels, row.width());
  for_each_other_layer(pass, index, row, [&](const Box& part, const PlanePointers& other) {
    clear_unless_background(current, part.left - row.left,
                            RunMagnitudes(other, pass.channels, part.width()), other[pass.channels],
                            part.width(), &background[skipped]);
    flag_identical(planes, part.left - row.left, other, pass.channels, part.width(),
                   &identical[skipped]);
  });
  const int shift = row.top % kSquareSide * 8;
  for (int x = 0; x < skipped + row.width(); x += kSquareSide, ++squares) {
    squares->masked |= pack_flags(&masked[x]) << shift;
    squares->background |= pack_flags(&background[x]) << shift;
    squares->identical |= (pack_flags(&masked[x]) & pack_flags(&identical[x])) << shift;
  }
}

// In this function and the next, the tile's box is in units of squares.
void read_squares(const Pass& pass, const Tile& tile) {
  const Layer& layer = pass.layers[tile.layer];
  for (int row = tile.box.top; row < tile.box.bottom; ++row) {
    SquareBits* squares = pass.squares + square_index(layer, tile.box.left, row);
    std::fill_n(squares, tile.box.width(), SquareBits{});
    const Box pixels =
        layer.box.intersection({tile.box.left * kSquareSide, row * kSquareSide,
                                tile.box.right * kSquareSide, (row + 1) * kSquareSide});
    for (int y = pixels.top; y < pixels.bottom; ++y) {
      if (const Box run{pixels.left, y, pixels.right, y + 1}; !is_known_unmasked(layer, run)) {
        add_run(pass, tile.layer, run, squares);
      }
    }
  }
}

PIXRUSH_VECTORIZED void mark_squares(const Pass& pass, const Tile& tile) {
  const Layer layer = pass.layers[tile.layer];
  for (int row = tile.box.top; row < tile.box.bottom; ++row) {
    for (int column = tile.box.left; column < tile.box.right; ++column) {
      mark_square(pass, layer, column, row);
    }
  }
}

// Mark i of a word becomes byte i.
u64 unpack_marks(u64 marks) {
  marks = (marks | marks << 16) & 0x0000FFFF0000FFFF;
  marks = (marks | marks << 8) & 0x00FF00FF00FF00FF;
  return (marks | marks << 4) & 0x0F0F0F0F0F0F0F0F;
}

}  // namespace

void find_fringes_on_cpu(const Pass& pass, std::span<const u32> layers, const Host& host) {
  std::vector<Tile> tiles;
  for (const u32 layer : layers) {
    add_tiles(layer, squares_of(pass.layers[layer].box), kRunPixels / kSquareSide, kTileSquareRows,
              tiles);
  }
  host.for_each(tiles.size(), [&](size_t i) { read_squares(pass, tiles[i]); });
  host.for_each(tiles.size(), [&](size_t i) { mark_squares(pass, tiles[i]); });
}

bool read_marks(const Pass& pass, const Layer& layer, const Box& row, u8* marks) {
  if (!has_marks(pass, layer)) {
    return false;
  }
  const Box box = squares_of(row);
  const std::span squares(pass.marks + square_index(layer, box.left, box.top), box.width());
  const int y = row.top % kSquareSide;
  if (std::ranges::all_of(squares,
                          [y](const SquareMarks& square) { return square.rows[y] == 0; })) {
    return false;
  }
  std::array<u64, std::tuple_size_v<Run> / kSquareSide + 1> bytes;
  std::ranges::transform(squares, bytes.begin(),
                         [y](const SquareMarks& square) { return unpack_marks(square.rows[y]); });
  std::memcpy(marks, reinterpret_cast<const u8*>(bytes.data()) + row.left % kSquareSide,
              row.width());
  return true;
}

}  // namespace pixrush::ops::blend
