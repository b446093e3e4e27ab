#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::filters {

extern const OperatorDescriptor kFilter2d;
extern const OperatorDescriptor kSeparable;
extern const OperatorDescriptor kGaussianBlur;
extern const OperatorDescriptor kCompare;

Work filter_work(const ImageView& image, Size kernel, bool is_separable);
Work compare_work(const ImageView& image);

}  // namespace pixrush::ops::filters
