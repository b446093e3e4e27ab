// Groups a batch's convolutions into launches, and picks the fastest method that supports each.
#pragma once

#include <map>
#include <optional>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/filters/launch.hpp"
#include "ops/filters/spec.hpp"

namespace pixrush::ops::filters {

class Planner {
  // The jobs of one launch.
  struct LaunchGroup {
    std::vector<FilterJob> jobs;
    std::vector<u32> table;
    size_t shared_bytes = 0;

    // Appends the parameters to the table, and returns their index. The caller appends the weights.
    u32 add(const FilterParams& params, size_t needed_shared_bytes);
    [[nodiscard]] FilterParams params_of(const FilterJob& job) const;
    [[nodiscard]] u32 tiles_per_row(const FilterJob& job) const;
    void choose_strip_rows(size_t wave_blocks, int max_rows);
  };
  using LaunchGroups = std::map<Variant, LaunchGroup>;

  // The location of a FilterParams and its weights.
  struct TableEntry {
    LaunchGroup* group;
    u32 word;
  };

 public:
  struct Dispatch {
    TableEntry first;
    std::optional<TableEntry> second{};  // A large separable kernel takes two passes.
    // This replaces `first` if the rows consist of whole aligned 16-byte vectors.
    std::optional<TableEntry> vectorized{};
  };

  explicit Planner(gpu::LaunchPlan& launches) : launches_(&launches) {}

  Dispatch dispatch_for(const FilterSpec& spec);
  void add(const ImageView& in, const ImageView& out, const Dispatch& dispatch);
  // Appends the launches to the launch plan.
  void finish();

 private:
  static TableEntry add_plain(LaunchGroups& groups, Variant variant, const FilterParams& params,
                              std::span<const float> weights);
  std::optional<TableEntry> add_bands(const FilterSpec& spec);
  Dispatch dispatch_to_tiles(const FilterSpec& spec);
  void add_launch(Variant variant, LaunchGroup& group);

  gpu::LaunchPlan* launches_;
  LaunchGroups first_passes_;
  LaunchGroups second_passes_;
};

}  // namespace pixrush::ops::filters
