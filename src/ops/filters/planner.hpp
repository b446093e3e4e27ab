// Sorts a batch's convolutions into launches, each with the quickest code that takes them.
#pragma once

#include <map>
#include <optional>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/filters/launch.hpp"
#include "ops/filters/recipe.hpp"

namespace pixrush::ops::filters {

class Planner {
  // The jobs of one launch.
  struct Group {
    std::vector<Job> jobs;
    std::vector<u32> table;
    size_t shared_bytes = 0;

    // Returns its place in the table. The weights follow.
    u32 add(const Setting& setting, size_t needed_shared_bytes);
    [[nodiscard]] Setting setting_of(const Job& job) const;
    [[nodiscard]] u32 tiles_across(const Job& job) const;
    void cut_strips(size_t wave_blocks, int longest_rows);
  };
  using Groups = std::map<Variant, Group>;

  // Of a setting and its weights.
  struct Place {
    Group* group;
    u32 word;
  };

 public:
  struct Route {
    Place first;
    std::optional<Place> second{};       // A large separable kernel takes two passes.
    std::optional<Place> for_vectors{};  // In place of the first, if rows are whole aligned ones.
  };

  explicit Planner(gpu::LaunchPlan& launches) : launches_(&launches) {}

  Route route(const Recipe& recipe);
  void add(const ImageView& in, const ImageView& out, const Route& route);
  // Adds the launches to the script.
  void finish();

 private:
  static Place add_plain(Groups& groups, Variant variant, const Setting& setting,
                         std::span<const float> weights);
  std::optional<Place> add_bands(const Recipe& recipe);
  Route route_to_tiles(const Recipe& recipe);
  void add_launch(Variant variant, Group& group);

  gpu::LaunchPlan* launches_;
  Groups first_passes_;
  Groups second_passes_;
};

}  // namespace pixrush::ops::filters
