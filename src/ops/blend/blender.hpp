// The operator `blend`.
#pragma once

#include "ops/blend/plan.hpp"
#include "ops/descriptor.hpp"
#include "ops/operator.hpp"

namespace pixrush::ops::blend {

void blend_on_cpu(const Plan& plan, const Host& host);

// The inputs are the images followed by any masks, and the output is the canvas. The items are
// ranges of canvas rows, so a canvas that is too large for the workspace is blended in parts.
class Blender : public Operator {
 public:
  // Throws if the arguments are invalid.
  Blender(const ImageList& images, const BlendOptions& options);

  [[nodiscard]] const Image::Facts& result() const { return result_; }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t item_count(const Operands& operands) const override;

 private:
  friend class ForcedBlending;

  [[nodiscard]] std::vector<Layer> layers_of(const Operands& operands) const;
  [[nodiscard]] Plan plan_of(const Operands& operands, ItemRange range) const;
  // The levels are stored in `external_memory`, or in the workspace if that is null.
  static void add_launches(Plan blend_plan, gpu::LaunchPlan& launches,
                           float* external_memory = nullptr);

  const ImageList* images_;
  const BlendOptions* options_;
  Image::Facts result_;
  Position origin_;
};

extern const OperatorDescriptor kBlend;

// `canvas_bytes` is this image's share of the result.
Work blend_work(const ImageView& image, int bands, double canvas_bytes);

}  // namespace pixrush::ops::blend
