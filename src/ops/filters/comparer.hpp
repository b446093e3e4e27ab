// The operator `compare`. It reads the images and then the targets, and writes one tensor.
#pragma once

#include "ops/descriptor.hpp"
#include "ops/filters/distance.hpp"
#include "ops/operator.hpp"

namespace pixrush::ops::filters {

class Comparer : public Operator {
 public:
  // There is one target for all images, or one for each. Throws `invalid_argument` if an image and
  // its target differ in shape, and `too_large` if a sum might overflow.
  Comparer(const ImageList& images, const ImageList& targets, Metric metric);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t item_count(const Operands& /*operands*/) const override { return count_; }

 private:
  [[nodiscard]] Comparison comparison_of(const Operands& operands, size_t index) const;

  size_t count_;
  Metric metric_;
};

extern const OperatorDescriptor kCompare;

Work compare_work(const ImageView& image);

}  // namespace pixrush::ops::filters
