// Where the levels of a blend lie, and which layers meet where. Both engines work from it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ops/blend/pass.hpp"

namespace pixrush::ops::blend {

class Plan {
 public:
  // For some rows of the canvas, from an even one on. `settings` has the fields from `out` on.
  Plan(const Pass& settings, const std::vector<Layer>& layers, int bands, int top, int bottom);

  [[nodiscard]] int bands() const { return static_cast<int>(levels_.size()) - 1; }
  // Each layer's box on a level.
  [[nodiscard]] const std::vector<Box>& boxes(int level) const { return levels_[level].boxes; }
  // The layers whose fringes must be found before the way down.
  [[nodiscard]] const std::vector<u32>& marked_layers() const { return marked_layers_; }
  [[nodiscard]] const std::vector<u8>& tables() const { return tables_; }
  [[nodiscard]] size_t floats() const { return floats_; }

  // Between a level and the next. The engine has a copy of the tables, and memory for the floats.
  [[nodiscard]] Pass pass(int level, const u8* tables, float* memory) const;

  // Each layer and the canvas have a buffer on each coarser level. `visit` may move it. The
  // canvas's first one ends with the marks and the squares.
  void for_each_buffer(const std::function<void(size_t& first, size_t floats)>& visit);

 private:
  // With places in the tables for its pointers.
  struct LevelPlan {
    std::vector<Box> boxes{};
    Planes canvas{};
    Cells cells{};
    size_t planes_at = 0;
    size_t starts_at = 0;
    size_t entries_at = 0;
  };

  template <class T>
  size_t add_table(const std::vector<T>& entries);
  Planes reserve(const Box& box, int planes);
  void add_coarser_level();
  void list_layers(LevelPlan& level);

  Pass settings_;
  Box area_;
  std::vector<LevelPlan> levels_;
  std::vector<u8> tables_;  // They begin with the layers.
  size_t floats_ = 0;
  std::vector<u32> marked_layers_;
  size_t squares_ = 0;
};

}  // namespace pixrush::ops::blend
