// How the CPU engine reads and writes the images: a run of one row at a time, as planes of floats.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "ops/blend/pass.hpp"

namespace pixrush::ops::blend {

constexpr int kRunPixels = 512;
constexpr int kLeadPixels = 4;  // Going down, a tile reads three fine pixels before its own.
constexpr int kMaxPlanes = kMaxChannels + kExtraPlanes;

template <class T>
using RunOf = std::array<T, kRunPixels + 2 * kLeadPixels>;
using Run = RunOf<float>;
using Runs = std::array<Run, kMaxPlanes>;
// Into runs: the channels, and then the weight and the coverage.
using Pointers = std::array<float*, kMaxPlanes>;

inline Pointers pointers_to(Runs& runs, int first) {
  Pointers pointers{};
  std::ranges::transform(runs, pointers.begin(), [&](Run& run) { return run.data() + first; });
  return pointers;
}

// `row` is one row of a box, within the layer's or the canvas's.
void read_colors(const Pass& pass, const Layer& layer, const Box& row, const Pointers& planes);
void read_weights(const Layer& layer, const Box& row, float* weights);
void write_colors(const Pass& pass, const Box& row, const Pointers& planes);

// For each pixel, the largest magnitude_bits() of its samples in some of the planes.
void find_peaks(const Pointers& planes, int first_plane, int end_plane, int count, u32* peaks);

// In their order. Some may only come near the box.
std::vector<u32> layers_at(const Cells& cells, const Box& box);

// Calls visit(part, planes) for each other layer that meets the row, with its colours and weights
// in that part of it.
template <class Visit>
void for_each_other(const Pass& pass, u32 own, const Box& row, const Visit& visit) {
  Runs runs;
  const Pointers planes = pointers_to(runs, 0);
  for (const u32 index : layers_at(pass.cells, row)) {
    const Layer& other = pass.layers[index];
    if (const Box part = row.within(other.box); index != own && !part.is_empty()) {
      read_colors(pass, other, part, planes);
      read_weights(other, part, planes[pass.channels]);
      visit(part, planes);
    }
  }
}

struct Tile {
  u32 layer;
  Box box;
};

void add_tiles(u32 layer, const Box& box, int width, int height, std::vector<Tile>& tiles);

}  // namespace pixrush::ops::blend
