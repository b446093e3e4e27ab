// The operator `resize`.
#pragma once

#include <optional>
#include <vector>

#include "ops/operator.hpp"
#include "ops/resize/spec.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush::ops::resize {

class Resizer : public Operator {
 public:
  // Throws if the options do not suit an image.
  Resizer(const ImageList& images, const ResizeOptions& options);

  [[nodiscard]] Size size_of_result(size_t index) const {
    const std::optional<ResizeSpec>& spec = specs_[index];
    return spec ? spec->canvas : Size{};
  }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  std::vector<std::optional<ResizeSpec>> specs_;
};

}  // namespace pixrush::ops::resize
