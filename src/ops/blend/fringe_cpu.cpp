#include "ops/blend/fringe_cpu.hpp"

#include <cstring>

#include "ops/blend/fringe.hpp"
#include "ops/blend/runs.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr int kTileSquareRows = 8;

// Of the colours and of the alpha of a run.
struct RunPeaks {
  RunPeaks(const Pointers& planes, int channels, int count) {
    find_peaks(planes, 0, colors_among(channels), count, color.data());
    find_peaks(planes, colors_among(channels), channels, count, alpha.data());
  }

  RunOf<u32> color;
  RunOf<u32> alpha;
};

// Returns whether there are any.
PIXRUSH_VECTORIZED bool flag_hidden(const float* weights, int count, u8* __restrict flags) {
  u8 any = 0;
  for (int i = 0; i < count; ++i) {
    flags[i] = static_cast<u8>(weights[i] == 0);
    any |= flags[i];
  }
  return any != 0;
}

// Clears the flags from `first` on at which the other layer has weight and is not far brighter.
PIXRUSH_VECTORIZED void keep_ground(const RunPeaks& own, int first, const RunPeaks& other,
                                    const float* weights, int count, u8* __restrict flags) {
  for (int i = 0; i < count; ++i) {
    flags[first + i] &= u32{weights[i] == 0} |
                        u32{is_far_darker(own.color[first + i], other.color[i])} |
                        u32{is_far_darker(own.alpha[first + i], other.alpha[i])};
  }
}

// Byte i, which is 0 or 1, becomes bit i.
u64 pack_flags(const u8* flags) {
  u64 bytes = 0;
  std::memcpy(&bytes, flags, sizeof bytes);
  return bytes * 0x0102040810204080 >> 56;
}

bool surely_hides_nothing(const Layer& layer, const Box& row) {
  const u8* mask = layer.mask.row(row.top - layer.box.top) + (row.left - layer.box.left);
  return layer.mask_dtype == DType::uint8 && std::memchr(mask, 0, row.width()) == nullptr;
}

// Adds a run's bits to the squares that it meets, which begin at `squares`.
void add_run(const Pass& pass, u32 index, const Box& row, Square* squares) {
  const Layer& layer = pass.layers[index];
  Runs runs;
  const Pointers planes = pointers_to(runs, 0);
  const int skipped = row.left % kSquareSide;
  RunOf<u8> hidden{};
  read_weights(layer, row, planes[pass.channels]);
  if (!flag_hidden(planes[pass.channels], row.width(), &hidden[skipped])) {
    return;
  }
  RunOf<u8> ground = hidden;
  read_colors(pass, layer, row, planes);
  const RunPeaks own(planes, pass.channels, row.width());
  for_each_other(pass, index, row, [&](const Box& part, const Pointers& other) {
    keep_ground(own, part.left - row.left, RunPeaks(other, pass.channels, part.width()),
                other[pass.channels], part.width(), &ground[skipped]);
  });
  const int shift = row.top % kSquareSide * 8;
  for (int x = 0; x < skipped + row.width(); x += kSquareSide, ++squares) {
    squares->hidden |= pack_flags(&hidden[x]) << shift;
    squares->ground |= pack_flags(&ground[x]) << shift;
  }
}

// The tile's box is in squares, here and below.
void read_squares(const Pass& pass, const Tile& tile) {
  const Layer& layer = pass.layers[tile.layer];
  for (int row = tile.box.top; row < tile.box.bottom; ++row) {
    Square* squares = pass.squares + square_index(layer, tile.box.left, row);
    std::fill_n(squares, tile.box.width(), Square{});
    const Box pixels = layer.box.within({tile.box.left * kSquareSide, row * kSquareSide,
                                         tile.box.right * kSquareSide, (row + 1) * kSquareSide});
    for (int y = pixels.top; y < pixels.bottom; ++y) {
      if (const Box run{pixels.left, y, pixels.right, y + 1}; !surely_hides_nothing(layer, run)) {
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
  if (std::ranges::all_of(squares, [y](const Marks& square) { return square.rows[y] == 0; })) {
    return false;
  }
  std::array<u64, std::tuple_size_v<Run> / kSquareSide + 1> bytes;
  std::ranges::transform(squares, bytes.begin(),
                         [y](const Marks& square) { return unpack_marks(square.rows[y]); });
  std::memcpy(marks, reinterpret_cast<const u8*>(bytes.data()) + row.left % kSquareSide,
              row.width());
  return true;
}

}  // namespace pixrush::ops::blend
