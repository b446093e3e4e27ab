// The operator behind `load`: it resizes, flips, augments and normalises images into the rows of
// tensors.
#pragma once

#include <optional>
#include <vector>

#include "ops/adjust/schedule.hpp"
#include "ops/resize/spec.hpp"
#include "ops/resize/tensor.hpp"

namespace pixrush::ops::tensor {

// The steps that follow a row's resize, in their order.
struct RowEdits {
  bool flips = false;
  adjust::Program program{};
  Crop erased{};  // This box of the row becomes zeros.
};

struct RowSpec {
  resize::ResizeSpec resize;
  RowEdits edits;

  [[nodiscard]] bool has_program() const { return !edits.program.passes().empty(); }
};

// Each input is already cropped to its resize's source().
class RowMaker : public Operator {
 public:
  // The options must be valid. A null spec gives zeros, and the others must outlive the operator.
  RowMaker(const LoadOptions& options, std::vector<const RowSpec*> specs);

  // Whether one operator can serve loads with either options. The specs hold all else that differs.
  static bool make_same_rows(const LoadOptions& a, const LoadOptions& b);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  // Returns where each row lies in the tensors.
  [[nodiscard]] std::vector<ImageRef> canvases_of(const Operands& operands) const;
  // Runs the programs of the rows from `first` on that fit one schedule, and returns their end.
  [[nodiscard]] size_t augment_on_cpu(const Operands& operands, std::span<const ImageRef> canvases,
                                      size_t first, std::span<const u32> lut,
                                      const Host& host) const;
  void convert_band(const Band& band, const Rows& resized, bool flips, std::span<const u32> lut,
                    const ImageRef& canvas) const;
  void clear_on_cpu(const ImageRef& region) const;
  // Returns the result for each 8-bit sample of each channel.
  [[nodiscard]] std::vector<u32> make_lut() const;

  resize::TensorFormat format_;
  resize::Normalization normalization_;
  std::vector<const RowSpec*> specs_;
};

}  // namespace pixrush::ops::tensor
