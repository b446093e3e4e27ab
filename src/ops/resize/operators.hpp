// The operator `resize`, and the operator behind `load`.
#pragma once

#include <optional>
#include <vector>

#include "ops/descriptor.hpp"
#include "ops/operator.hpp"
#include "ops/resize/spec.hpp"
#include "ops/resize/tensor.hpp"
#include "ops/rows.hpp"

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
  // Planes are resized one by one, so their colours cannot be multiplied by alpha.
  [[nodiscard]] bool takes_planes(size_t index, bool is_output) const override {
    const std::optional<ResizeSpec>& spec = specs_[index];
    return is_output || (spec && !(spec->premultiplies && spec->is_bytes()));
  }

 private:
  std::vector<std::optional<ResizeSpec>> specs_;
};

// Resizes, flips and normalises a load's images into the rows of tensors. Each input is already
// cropped to its spec's source(). An image without a spec gives zeros.
class TensorResizer : public Operator {
 public:
  // The options must be valid.
  TensorResizer(const LoadOptions& options, std::vector<std::optional<ResizeSpec>> specs,
                std::vector<bool> flips);

  // Whether one resizer can serve loads with either options. The specs hold all else that differs.
  static bool make_same_rows(const LoadOptions& a, const LoadOptions& b);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  template <class Bits>
  void convert_band(const Band& band, const Rows& resized, std::span<const u32> lut,
                    u8* image_out) const;
  // Returns the result for each 8-bit sample of each channel.
  [[nodiscard]] std::vector<u32> make_lut() const;

  TensorFormat format_;
  Normalization normalization_;
  std::vector<std::optional<ResizeSpec>> specs_;
  std::vector<bool> flips_;
};

extern const OperatorDescriptor kResize;

Work resize_work(const ImageView& image, Size result, Resampling filter);
// Returns the work of a load's resize into one row of its tensor.
Work load_row_work(const ImageView& image, const ImageView& row, Resampling filter);

}  // namespace pixrush::ops::resize
