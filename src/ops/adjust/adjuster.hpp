// The operator `adjust`.
#pragma once

#include "ops/adjust/schedule.hpp"
#include "ops/descriptor.hpp"

namespace pixrush::ops::adjust {

// Returns whether every image gets the same steps.
bool is_uniform(const AdjustOptions& options);

class Adjuster : public Operator {
 public:
  Adjuster(const ImageList& images, const AdjustOptions& options);

  [[nodiscard]] const Program& program(size_t index) const { return programs_[index]; }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] bool takes_planes(size_t /*index*/, bool /*is_output*/) const override {
    return true;
  }

 private:
  void add_to(Schedule& schedule, const Operands& operands, size_t index) const;

  const ImageList* images_;
  std::vector<Program> programs_;
};

extern const OperatorDescriptor kAdjust;

Work adjust_work(const ImageView& image, const Program& program);

}  // namespace pixrush::ops::adjust
