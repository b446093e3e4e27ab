// The operators `filter2d`, `separable` and `gaussian_blur`, which differ only in their specs.
#pragma once

#include <functional>

#include "ops/descriptor.hpp"
#include "ops/filters/spec.hpp"
#include "ops/operator.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::filters {

class Filter : public Operator {
 public:
  using SpecFor = std::function<FilterSpec(size_t index, const ImageView& image)>;

  // If there is one kernel for all images, those of equal type and channel count share a spec.
  Filter(const ImageList& images, bool has_one_kernel, const SpecFor& spec_for);

  [[nodiscard]] const FilterSpec& spec_of(size_t index) const {
    return specs_[spec_indices_[index]];
  }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  std::vector<FilterSpec> specs_;
  std::vector<u32> spec_indices_;  // The index of each image's spec.
};

// Filters one band on the CPU.
void filter_band(const FilterSpec& spec, const Rows& in, const Rows& out, const Band& band,
                 const Host& host);

extern const OperatorDescriptor kFilter2d;
extern const OperatorDescriptor kSeparable;
extern const OperatorDescriptor kGaussianBlur;

Work filter_work(const ImageView& image, Size kernel, bool is_separable);

}  // namespace pixrush::ops::filters
