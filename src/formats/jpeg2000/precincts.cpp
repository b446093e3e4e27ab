#include "formats/jpeg2000/precincts.hpp"

namespace pixrush::jpeg2000 {
namespace {

// Returns the indices of the cells of 2^bits that an interval touches.
Interval cells_of(Interval interval, int bits) {
  return interval.size() == 0
             ? Interval{}
             : Interval{interval.first >> bits, divide_up(interval.end, u64{1} << bits)};
}

// One resolution of a tile's component, along one axis.
class ResolutionAxis {
 public:
  // `halvings` is the number of resolutions above this one.
  ResolutionAxis(Interval tile, u64 step, int halvings, int precinct_bits, int block_bits)
      : tile_first_(tile.first),
        step_(step << halvings),
        samples_(tile.sampled(step_)),
        precinct_bits_(precinct_bits),
        block_bits_(block_bits) {}

  [[nodiscard]] Interval precincts() const { return cells_of(samples_, precinct_bits_); }
  [[nodiscard]] u64 position_of(u64 precinct) const {
    return std::max((precinct << precinct_bits_) * step_, tile_first_);
  }
  // The low-pass coefficients lie at the even samples, and the high-pass ones at the odd samples.
  // The lowest resolution has no such split.
  [[nodiscard]] size_t blocks_of(u64 precinct, std::optional<u64> parity) const {
    Interval part{std::max(precinct << precinct_bits_, samples_.first),
                  std::min((precinct + 1) << precinct_bits_, samples_.end)};
    if (parity) {
      part = {(part.first + 1 - *parity) / 2, (part.end + 1 - *parity) / 2};
    }
    return cells_of(part, block_bits_).size();
  }

 private:
  u64 tile_first_;
  u64 step_;
  Interval samples_;
  int precinct_bits_;
  int block_bits_;
};

std::vector<BlockCounts> subbands_of(const ResolutionAxis& x, u64 column, const ResolutionAxis& y,
                                     u64 row, bool is_lowest) {
  if (is_lowest) {
    return {{x.blocks_of(column, {}), y.blocks_of(row, {})}};
  }
  std::vector<BlockCounts> subbands;
  for (const auto& [parity_x, parity_y] : {std::pair(1, 0), {0, 1}, {1, 1}}) {
    const BlockCounts counts{x.blocks_of(column, parity_x), y.blocks_of(row, parity_y)};
    if (counts.across > 0 && counts.down > 0) {
      subbands.push_back(counts);
    }
  }
  return subbands;
}

std::array<u64, 4> sort_key(const Precinct& precinct, Order order) {
  const auto& [resolution, component, y, x, subbands] = precinct;
  switch (order) {
    case Order::rpcl:
      return {resolution, y, x, component};
    case Order::pcrl:
      return {y, x, component, resolution};
    case Order::cprl:
      return {component, y, x, resolution};
    default:
      return {resolution, component, y, x};
  }
}

std::vector<size_t> sorted_precincts(std::span<const Precinct> precincts, const Progression& run) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < precincts.size(); ++i) {
    const Precinct& precinct = precincts[i];
    if (precinct.resolution >= run.first_resolution && precinct.resolution < run.end_resolution &&
        precinct.component >= run.first_component && precinct.component < run.end_component) {
      indices.push_back(i);
    }
  }
  std::ranges::sort(indices, {}, [&](size_t i) { return sort_key(precincts[i], run.order); });
  return indices;
}

}  // namespace

std::vector<Precinct> list_precincts(const Grid& grid, size_t tile,
                                     std::span<const ComponentStyle> styles, size_t max_count) {
  std::vector<Precinct> precincts;
  for (u32 resolution = 0; resolution <= kMaxLevels; ++resolution) {
    for (u32 c = 0; c < styles.size(); ++c) {
      const ComponentStyle& style = styles[c];
      const int halvings = style.levels - static_cast<int>(resolution);
      if (halvings < 0) {
        continue;
      }
      const SideBits bits = style.precinct_bits.at(resolution);
      const ResolutionAxis x(grid.x.tile(grid.column_of(tile)), grid.components[c].step_x, halvings,
                             bits.across, style.block_bits.across);
      const ResolutionAxis y(grid.y.tile(grid.row_of(tile)), grid.components[c].step_y, halvings,
                             bits.down, style.block_bits.down);
      if (x.precincts().size() * y.precincts().size() > max_count - precincts.size()) {
        fail(ErrorKind::malformed, "tile ", tile, " has too little data for its precincts");
      }
      for (u64 row = y.precincts().first; row < y.precincts().end; ++row) {
        for (u64 column = x.precincts().first; column < x.precincts().end; ++column) {
          precincts.push_back({resolution, c, y.position_of(row), x.position_of(column),
                               subbands_of(x, column, y, row, resolution == 0)});
        }
      }
    }
  }
  return precincts;
}

void for_each_packet(std::span<const Precinct> precincts, std::span<const Progression> progressions,
                     u32 layers, const std::function<void(size_t, u32)>& visit) {
  std::vector<u32> next_layers(precincts.size());
  for (const Progression& run : progressions) {
    const std::vector<size_t> indices = sorted_precincts(precincts, run);
    // A group is the precincts inside the loop over the layers.
    for (auto first = indices.begin(); first != indices.end();) {
      const auto end = std::find_if(first + 1, indices.end(), [&](size_t i) {
        return run.order == Order::rlcp ? precincts[i].resolution != precincts[*first].resolution
                                        : run.order != Order::lrcp;
      });
      for (u32 layer = 0; layer < std::min(run.end_layer, layers); ++layer) {
        for (const size_t i : std::span(first, end)) {
          if (next_layers[i] == layer) {
            visit(i, next_layers[i]++);
          }
        }
      }
      first = end;
    }
  }
}

}  // namespace pixrush::jpeg2000
