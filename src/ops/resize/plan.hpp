// The launches that resize any number of images.
#pragma once

#include <map>
#include <vector>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/resize/job.hpp"
#include "ops/resize/recipe.hpp"

namespace pixrush::ops::resize {

class Plan {
 public:
  explicit Plan(gpu::LaunchPlan& launches) : launches_(&launches) {}

  void add(const Recipe& recipe, const Sheet& source, const Sheet& canvas);
  // Puts the steps in the script.
  void finish();

 private:
  // In the order of their launches, so that the images of both orders share the pass across.
  enum class Stage { down_first, across, down_last };
  using Launch = std::tuple<Stage, bool, DType, int>;

  Table table_for(const Axis& axis, bool for_bytes);
  void add_pass(Stage stage, const Recipe& recipe, DType in_dtype, Pass pass);

  gpu::LaunchPlan* launches_;
  std::map<Axis, Table, AxisOrder> byte_tables_;
  std::map<Axis, Table, AxisOrder> float_tables_;
  std::vector<Weighing> weighings_;
  std::map<Launch, std::vector<Pass>> passes_;
  std::vector<Padding> paddings_;
};

}  // namespace pixrush::ops::resize
