// The operator `resize`.
#pragma once

#include <optional>
#include <vector>

#include "ops/descriptor.hpp"
#include "ops/operator.hpp"
#include "ops/resize/spec.hpp"

namespace pixrush::ops::resize {

// Returns whether the options are the same for every image.
inline bool is_uniform(const ResizeOptions& options) {
  return options.sizes.size() <= 1 && options.crop.size() <= 1 && options.flip.size() <= 1;
}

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
  // Planes are resized one by one, so their colours cannot be multiplied by alpha.
  [[nodiscard]] bool takes_planes(size_t index, bool is_output) const override {
    const std::optional<ResizeSpec>& spec = specs_[index];
    return is_output || (spec && !(spec->premultiplies && spec->is_bytes()));
  }

 private:
  // Returns the region of an image that is read.
  [[nodiscard]] Crop source_of(size_t index, const ResizeSpec& spec) const;
  [[nodiscard]] bool flips(size_t index) const;

  const ResizeOptions* options_;
  std::vector<std::optional<ResizeSpec>> specs_;
};

extern const OperatorDescriptor kResize;

Work resize_work(const ImageView& image, Size result, Resampling filter);
// Returns the work of a load's resize into one row of its tensor.
Work load_row_work(const ImageView& image, const ImageView& row, Resampling filter);

}  // namespace pixrush::ops::resize
