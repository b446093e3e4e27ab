#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::pyramid {

extern const OperatorDescriptor kPyrDown;
extern const OperatorDescriptor kPyrUp;
extern const OperatorDescriptor kGaussianPyramid;
extern const OperatorDescriptor kLaplacianPyramid;
extern const OperatorDescriptor kCollapse;

Work step_work(const ImageView& image, bool up);
Work build_work(const ImageView& image, int levels, bool is_laplacian);
Work collapse_work(const ImageView& first_level, int levels);

}  // namespace pixrush::ops::pyramid
