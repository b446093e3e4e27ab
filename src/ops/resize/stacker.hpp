// The operator of a load: it resizes, flips and normalises images into the rows of one tensor.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/operator.hpp"
#include "ops/resize/recipe.hpp"
#include "ops/resize/stacking.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

// Each image is the source of its recipe. One that has none gives a row of zeros.
class Stacker : public Operator {
 public:
  // The options must be sound.
  Stacker(const LoadOptions& options, std::vector<std::optional<Recipe>> recipes,
          const std::vector<bool>& flips);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;

 private:
  template <class Bits>
  void stack_band(const Band& band, const Rows& picture, u8* row) const;

  RowFormat format_;
  Normalization normalization_;
  std::vector<std::optional<Recipe>> recipes_;
  std::vector<RowState> states_;
  std::vector<u16> largests_;  // 0 for a picture of bytes.
  std::vector<u32> values_;
};

}  // namespace pixrush::ops::resize
