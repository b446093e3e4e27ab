// The memory layout of a blend's levels, and the grids of their layers. Both engines use this plan.
#pragma once

#include <functional>
#include <vector>

#include "ops/blend/pass.hpp"

namespace pixrush::ops::blend {

class Plan {
 public:
  // Plans the canvas rows from `top`, which must be even, up to `bottom`. Only `out` and the fields
  // after it need to be set in `settings`.
  Plan(const Pass& settings, const std::vector<Layer>& layers, int bands, int top, int bottom);

  [[nodiscard]] int bands() const { return static_cast<int>(levels_.size()) - 1; }
  // Returns the box of each layer on a level.
  [[nodiscard]] const std::vector<Box>& boxes(int level) const { return levels_[level].boxes; }
  // Returns the layers whose fringes must be found before the first reduce pass.
  [[nodiscard]] const std::vector<u32>& marked_layers() const { return marked_layers_; }
  [[nodiscard]] const std::vector<u8>& tables() const { return tables_; }
  [[nodiscard]] size_t floats() const { return floats_; }

  // Returns the pass between `level` and the next coarser levels. `tables` is the engine's copy of
  // tables(), and `memory` holds floats() floats.
  [[nodiscard]] Pass pass(int level, const u8* tables, float* memory) const;

  // Visits the buffer of each layer and of the canvas on every level above 0. `visit` may move a
  // buffer by changing `first`. The canvas's buffer on level 1 ends with the marks and the squares.
  void for_each_buffer(const std::function<void(size_t& first, size_t floats)>& visit);

 private:
  // A level, with byte offsets into the tables in place of pointers.
  struct LevelPlan {
    std::vector<Box> boxes{};
    Planes canvas{};
    CellGrid cells{};
    size_t planes_offset = 0;
    size_t starts_offset = 0;
    size_t entries_offset = 0;
  };

  template <class T>
  size_t add_table(const std::vector<T>& entries);
  Planes reserve(const Box& box, int planes);
  void add_coarser_level();
  void list_layers(LevelPlan& level);

  Pass settings_;
  Box area_;
  std::vector<LevelPlan> levels_;
  std::vector<u8> tables_;  // The first table is that of the layers.
  size_t floats_ = 0;
  std::vector<u32> marked_layers_;
  size_t squares_ = 0;
};

}  // namespace pixrush::ops::blend
