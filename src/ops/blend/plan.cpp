#include "ops/blend/plan.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "core/fail.hpp"
#include "ops/blend/fringe.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr size_t kSectorFloats = 8;
constexpr size_t kSquareFloats = (sizeof(SquareMarks) + sizeof(SquareBits)) / sizeof(float);

size_t area_of(const Box& box) { return static_cast<size_t>(box.width()) * box.height(); }

Rows crop_rows(Rows rows, int top, int height) {
  rows.data = rows.data == nullptr ? nullptr : rows.row(top);
  rows.height = height;
  return rows;
}

bool has_usual_pitch(const Rows& rows) {
  return rows.data == nullptr || (rows.pitch_bytes >= 16 && std::in_range<u32>(rows.pitch_bytes));
}

// Cells are about as large as the average layer, and there are at most a few cells per layer. So
// neither the lists nor the search in them grow with the product of layer count and canvas area.
CellGrid cells_for(const Box& canvas, const std::vector<Box>& boxes) {
  constexpr size_t kCellsPerLayer = 16;
  size_t widths = 0;
  size_t heights = 0;
  for (const Box& box : boxes) {
    widths += box.width();
    heights += box.height();
  }
  const size_t layers = std::max<size_t>(boxes.size(), 1);
  const auto bits = [&](size_t sum, size_t tile_side) {
    return static_cast<int>(std::bit_width(std::max<size_t>(sum / layers / tile_side, 1))) - 1;
  };
  CellGrid cells{nullptr,
                 nullptr,
                 canvas.top / kTileHeight,
                 0,
                 bits(widths, kTileWidth),
                 bits(heights, kTileHeight)};
  while (true) {
    cells.cells_x = ((canvas.right - 1) / kTileWidth >> cells.width_bits) + 1;
    const size_t cells_y =
        (((canvas.bottom - 1) / kTileHeight - cells.first_tile_row) >> cells.height_bits) + 1;
    if (cells_y * cells.cells_x <= kCellsPerLayer * layers) {
      return cells;
    }
    const bool grows_x =
        cells_y == 1 || (cells.cells_x > 1 && cells.width_bits <= cells.height_bits);
    ++(grows_x ? cells.width_bits : cells.height_bits);
  }
}

}  // namespace

Plan::Plan(const Pass& settings, const std::vector<Layer>& layers, int bands, int top, int bottom)
    : settings_(settings), area_{0, top, settings.out.width, bottom} {
  // REDUCE and EXPAND each spread a pixel by less than twice the pixel spacing of the coarsest
  // level.
  const bool finds_fringes = settings.masked_policy == MaskedPolicy::unless_fringe && bands > 0;
  const int halo = (4 << bands) + (finds_fringes ? kFringeRadius : 0);
  const Box needed{0, std::max(top - halo, 0), area_.right,
                   std::min(bottom + halo, settings.out.height)};
  levels_.reserve(bands + 1);
  LevelPlan& finest = levels_.emplace_back();
  finest.canvas.box = needed;
  std::vector<Layer> parts;
  for (const Layer& layer : layers) {
    if (const Box box = layer.box.intersection(needed); !box.is_empty()) {
      const int skipped = box.top - layer.box.top;
      parts.push_back({box, crop_rows(layer.pixels, skipped, box.height()),
                       crop_rows(layer.mask, skipped, box.height()), layer.mask_dtype,
                       layer.mask_scale, squares_});
      parts.back().has_usual_pitches = has_usual_pitch(layer.pixels) && has_usual_pitch(layer.mask);
      if (finds_fringes && layer.mask.data != nullptr) {
        marked_layers_.push_back(finest.boxes.size());
        squares_ += area_of(squares_of(box));
      }
      finest.boxes.push_back(box);
    }
  }
  settings_.has_only_byte_masks = std::ranges::all_of(
      parts, [](const Layer& layer) { return layer.mask_dtype == DType::uint8; });
  add_table(parts);
  list_layers(finest);
  for (int level = 0; level < bands; ++level) {
    add_coarser_level();
  }
}

template <class T>
size_t Plan::add_table(const std::vector<T>& entries) {
  const size_t start = tables_.size();
  const auto* bytes = reinterpret_cast<const u8*>(entries.data());
  tables_.insert(tables_.end(), bytes, bytes + entries.size() * sizeof(T));
  tables_.resize(round_up(tables_.size(), alignof(std::max_align_t)));
  return start;
}

Planes Plan::reserve(const Box& box, int planes) {
  const Planes reserved{box, floats_};
  floats_ += round_up(area_of(box) * planes, kSectorFloats);
  return reserved;
}

void Plan::add_coarser_level() {
  const LevelPlan& fine = levels_.back();
  LevelPlan level{.canvas = reserve(coarser_box(fine.canvas.box), settings_.channels)};
  if (levels_.size() == 1) {
    floats_ += round_up(squares_ * kSquareFloats, kSectorFloats);
  }
  std::vector<Planes> planes;
  planes.reserve(fine.boxes.size());
  level.boxes.reserve(fine.boxes.size());
  for (const Box& box : fine.boxes) {
    planes.push_back(reserve(coarser_box(box), settings_.channels + kExtraPlanes));
    level.boxes.push_back(planes.back().box);
  }
  level.planes_offset = add_table(planes);
  list_layers(level);
  levels_.push_back(std::move(level));
}

void Plan::list_layers(LevelPlan& level) {
  const Box& canvas = level.canvas.box;
  level.cells = cells_for(canvas, level.boxes);
  std::vector<u32> starts(level.cells.at(canvas.right - 1, canvas.bottom - 1) + 2);
  // A pixel depends on the coarse pixels up to two columns and rows after its own.
  const auto reach_of = [&](const Box& fine) {
    const Box box = coarser_box(fine);
    return canvas.intersection(
        {2 * (box.left - 2), 2 * (box.top - 2), 2 * box.right, 2 * box.bottom});
  };
  size_t count = 0;
  for (const Box& box : level.boxes) {
    level.cells.for_each(reach_of(box), [&](int cell) {
      ++starts[cell];
      ++count;
    });
  }
  if (count > std::numeric_limits<u32>::max()) {
    fail(ErrorKind::too_large, level.boxes.size(), " images overlap too often for one blend");
  }
  // Each list is filled backwards, which turns its end offset into its start offset.
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<u32> entries(count);
  for (size_t layer = level.boxes.size(); layer-- > 0;) {
    level.cells.for_each(reach_of(level.boxes[layer]),
                         [&](int cell) { entries[--starts[cell]] = layer; });
  }
  level.starts_offset = add_table(starts);
  level.entries_offset = add_table(entries);
}

void Plan::for_each_buffer(const std::function<void(size_t&, size_t)>& visit) {
  for (LevelPlan& level : std::span(levels_).subspan(1)) {
    const size_t squares = &level == &levels_[1] ? squares_ : 0;
    visit(level.canvas.first,
          area_of(level.canvas.box) * settings_.channels + squares * kSquareFloats);
    auto* layers = reinterpret_cast<Planes*>(tables_.data() + level.planes_offset);
    for (Planes& planes : std::span(layers, level.boxes.size())) {
      visit(planes.first, area_of(planes.box) * (settings_.channels + kExtraPlanes));
    }
  }
}

Pass Plan::pass(int level, const u8* tables, float* memory) const {
  const auto level_at = [&](int index) -> Level {
    if (index == 0 || index > bands()) {
      return {};
    }
    const LevelPlan& plan = levels_[index];
    return {reinterpret_cast<const Planes*>(tables + plan.planes_offset), plan.canvas};
  };
  const LevelPlan& fine = levels_[level];
  Pass result = settings_;
  result.layers = reinterpret_cast<const Layer*>(tables);
  result.memory = memory;
  result.fine = level_at(level);
  result.coarse = level_at(level + 1);
  result.coarser = level_at(level + 2);
  result.cells = fine.cells;
  result.cells.starts = reinterpret_cast<const u32*>(tables + fine.starts_offset);
  result.cells.layers = reinterpret_cast<const u32*>(tables + fine.entries_offset);
  result.area = level == 0 ? area_ : fine.canvas.box;
  if (level == 0 && squares_ > 0) {
    // The canvas consists of whole patches, so it ends on a sector boundary.
    const Planes& canvas = result.coarse.canvas;
    result.marks = reinterpret_cast<SquareMarks*>(memory + canvas.first +
                                                  area_of(canvas.box) * result.channels);
    result.squares = reinterpret_cast<SquareBits*>(result.marks + squares_);
  }
  return result;
}

}  // namespace pixrush::ops::blend
