#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::blend {

extern const OperatorDescriptor kBlend;

// `canvas_bytes` is this image's share of the result.
Work blend_work(const ImageView& image, int bands, double canvas_bytes);

}  // namespace pixrush::ops::blend
