// Plans the launches that resize any number of images.
#pragma once

#include <map>
#include <vector>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/resize/job.hpp"
#include "ops/resize/spec.hpp"

namespace pixrush::ops::resize {

class Plan {
 public:
  explicit Plan(gpu::LaunchPlan& launches) : launches_(&launches) {}

  void add(const ResizeSpec& spec, const RowsRef& source, const RowsRef& canvas);
  // Appends the launches to the launch plan.
  void finish();

 private:
  // The stages are in launch order, so that images of both pass orders share the horizontal launch.
  enum class Stage { vertical_first, horizontal, vertical_last };
  using LaunchKey = std::tuple<Stage, bool, DType, int>;

  CoeffsTable table_for(const Axis& axis, bool for_bytes);
  void add_pass(Stage stage, const ResizeSpec& spec, DType in_dtype, Pass pass);

  gpu::LaunchPlan* launches_;
  std::map<Axis, CoeffsTable, AxisOrder> byte_tables_;
  std::map<Axis, CoeffsTable, AxisOrder> float_tables_;
  std::vector<CoeffsJob> coeffs_jobs_;
  std::map<LaunchKey, std::vector<Pass>> passes_;
  std::vector<PadJob> pad_jobs_;
};

}  // namespace pixrush::ops::resize
