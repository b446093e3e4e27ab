// How the CPU engine reads and writes the images: one run of pixels of a row at a time, as planes
// of floats.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "ops/blend/pass.hpp"
#include "ops/host.hpp"

namespace pixrush::ops::blend {

constexpr int kRunPixels = 512;
constexpr int kLeadPixels = 4;  // A reduce pass reads three fine pixels left of each tile.
constexpr int kMaxPlanes = kMaxChannels + kExtraPlanes;

template <class T>
using RunOf = std::array<T, kRunPixels + 2 * kLeadPixels>;
using Run = RunOf<float>;
using PlaneRuns = std::array<Run, kMaxPlanes>;
// Pointers into the runs of the channels, the weight and the coverage, in that order.
using PlanePointers = std::array<float*, kMaxPlanes>;

inline PlanePointers pointers_to(PlaneRuns& runs, int first) {
  PlanePointers pointers{};
  std::ranges::transform(runs, pointers.begin(), [&](Run& run) { return run.data() + first; });
  return pointers;
}

// `row` is a box of height 1 that lies within the layer or the canvas.
void read_colors(const Pass& pass, const Layer& layer, const Box& row, const PlanePointers& planes);
void read_weights(const Layer& layer, const Box& row, float* weights);
void write_colors(const Pass& pass, const Box& row, const PlanePointers& planes);

// Finds each pixel's largest magnitude_bits() over a range of planes.
void find_max_magnitudes(const PlanePointers& planes, int first_plane, int end_plane, int count,
                         u32* magnitudes);

// Returns the layers of all cells that the box intersects, in ascending order. Some of these layers
// may not intersect the box itself.
std::vector<u32> layers_at(const CellGrid& cells, const Box& box);

// Calls visit(part, planes) for each layer other than `current` that intersects the row. `part` is
// the intersection, and `planes` holds that layer's colours and weights there.
template <class Visit>
void for_each_other_layer(const Pass& pass, u32 current, const Box& row, const Visit& visit) {
  PlaneRuns runs;
  const PlanePointers planes = pointers_to(runs, 0);
  for (const u32 index : layers_at(pass.cells, row)) {
    const Layer& other = pass.layers[index];
    if (const Box part = row.intersection(other.box); index != current && !part.is_empty()) {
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

// Writes the squares and the marks of the given layers.
void find_fringes_on_cpu(const Pass& pass, std::span<const u32> layers, const Host& host);

// Writes one byte for the mark of each pixel of a run within the layer. May instead return false
// and write nothing, which means that all marks are 0.
bool read_marks(const Pass& pass, const Layer& layer, const Box& row, u8* marks);

}  // namespace pixrush::ops::blend
