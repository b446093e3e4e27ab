// The operator `convert_color`.
#pragma once

#include "ops/color/conversion.hpp"
#include "ops/descriptor.hpp"
#include "ops/operator.hpp"

namespace pixrush::ops::color {

class Converter : public Operator {
 public:
  Converter(const ImageList& images, Mode mode);

  // Describes the output. Throws `invalid_argument` if the image cannot be converted to the mode.
  [[nodiscard]] Image::Facts result_for(const Image& image, size_t index) const;

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] bool takes_planes(size_t /*index*/, bool /*is_output*/) const override {
    return true;
  }

 private:
  [[nodiscard]] Conversion conversion_of(const Operands& operands, size_t index) const;

  const ImageList* images_;
  Mode mode_;
};

extern const OperatorDescriptor kConvertColor;

Work conversion_work(const ImageView& image, int result_channels);

}  // namespace pixrush::ops::color
