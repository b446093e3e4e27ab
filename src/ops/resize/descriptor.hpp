#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::resize {

extern const OperatorDescriptor kResize;

Work resize_work(const ImageView& image, Size result, Resampling filter);
// Returns the work of a load's resize into one row of its tensor.
Work load_row_work(const ImageView& image, const ImageView& row, Resampling filter);

}  // namespace pixrush::ops::resize
