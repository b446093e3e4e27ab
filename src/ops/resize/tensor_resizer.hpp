// The operator behind `load`. It resizes, flips and normalises images into one batch tensor.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/operator.hpp"
#include "ops/resize/spec.hpp"
#include "ops/resize/to_tensor.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

// Each input is already cropped to its spec's source(). An image without a spec gives zeros.
class TensorResizer : public Operator {
 public:
  // The options must be valid.
  TensorResizer(const LoadOptions& options, std::vector<std::optional<ResizeSpec>> specs,
                const std::vector<bool>& flips);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  template <class Bits>
  void convert_band(const Band& band, const Rows& resized, u8* image_out) const;

  TensorFormat format_;
  Normalization normalization_;
  std::vector<std::optional<ResizeSpec>> specs_;
  std::vector<ImageState> states_;
  std::vector<u16> max_values_;  // 0 for an 8-bit image.
  std::vector<u32> lut_;
};

}  // namespace pixrush::ops::resize
