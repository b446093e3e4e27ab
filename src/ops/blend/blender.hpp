// The operator `blend`.
#pragma once

#include "ops/blend/plan.hpp"
#include "ops/operator.hpp"
#include "pixrush/pyramids.hpp"

namespace pixrush::ops::blend {

// It reads the images and then any masks, and writes the canvas. Its pieces are bands of the
// canvas's rows, so a canvas that is too large for the workspace is blended in parts.
class Blender : public Operator {
 public:
  // Throws if the call is wrong.
  Blender(const ImageList& images, const BlendOptions& options);

  [[nodiscard]] const Image::Facts& result() const { return result_; }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t pieces(const Operands& operands) const override;

 private:
  friend class ForcedBlending;

  [[nodiscard]] std::vector<Layer> layers_of(const Operands& operands) const;
  [[nodiscard]] Plan plan_of(const Operands& operands, Part part) const;
  // The plan's floats are in the workspace, unless they are `elsewhere`.
  static void add_steps(Plan made, gpu::LaunchPlan& launches, float* elsewhere = nullptr);

  const ImageList* images_;
  const BlendOptions* options_;
  Image::Facts result_;
  Position origin_;
};

}  // namespace pixrush::ops::blend
