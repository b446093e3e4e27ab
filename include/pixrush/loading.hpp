// From files to a model's input.
#pragma once

#include <vector>

#include "pixrush/operators.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush {

struct LoadOptions {
  int width = 0;
  int height = 0;
  Fit fit = Fit::cover;
  Resampling filter = Resampling::bilinear;
};

struct Loaded {
  Tensor tensor;
  std::vector<Error> errors;  ///< By rising index. Those rows are zeros.
};

}  // namespace pixrush
