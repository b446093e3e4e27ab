// The operator `warp`, and its parts, which augmentations use too.
#pragma once

#include <optional>
#include <vector>

#include "ops/descriptor.hpp"
#include "ops/operator.hpp"
#include "ops/warp/job.hpp"

namespace pixrush::ops::warp {

// Throws `invalid_argument` unless the filter is one that a warp has.
void check_filter(Resampling filter);
// The filter must have been checked. Throws `invalid_argument` for a wrong matrix or fill.
Spec spec_for(const Image::Facts& image, const WarpMatrix& matrix, Size result, Resampling filter,
              const std::vector<double>& fill);

// Makes the rows from `top` up to `bottom` on the host. `scratch` stands for the workspace.
void warp_rows(const WarpJob& job, gpu::Workspace scratch, int top, int bottom);
// Each job stands for a stack of `repeats`.
void add_launches(std::span<const WarpJob> jobs, size_t repeats, gpu::LaunchPlan& launches);

class Warper : public Operator {
 public:
  Warper(const ImageList& images, const std::vector<WarpMatrix>& matrices,
         const WarpOptions& options);

  [[nodiscard]] Size size_of_result(const ImageView& image) const;

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] bool takes_planes(size_t /*index*/, bool /*is_output*/) const override {
    return true;
  }

 private:
  [[nodiscard]] WarpJob job_of(const Operands& operands, size_t index) const;

  const ImageList* images_;
  const WarpOptions* options_;
  std::vector<Spec> specs_;
};

extern const OperatorDescriptor kWarp;

Work warp_work(const ImageView& image, Size result, Resampling filter);

}  // namespace pixrush::ops::warp
