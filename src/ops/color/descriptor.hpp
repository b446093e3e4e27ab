#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::color {

extern const OperatorDescriptor kConvertColor;

Work conversion_work(const ImageView& image, int result_channels);

}  // namespace pixrush::ops::color
