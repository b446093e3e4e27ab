// Decides which of a source's pixels are decoded, and how each view makes its row of them.
#pragma once

#include <span>

#include "pipeline/load/load.hpp"

namespace pixrush::pipeline {

struct RowPlan {
  ops::tensor::RowSpec spec;
  Crop source;  // The region of the decoded pixels to resize.
};

// Prepares an opened item, and fills in a row for each of the views. `decoding` has the options
// that all sources share. If `kernels_may_crop`, a format that gains by it decodes only what the
// rows need.
void plan_source(const LoadCall& call, std::span<const LoadOptions> views, DecodeOptions decoding,
                 bool kernels_may_crop, size_t index, Item& item, std::span<RowPlan> rows);

}  // namespace pixrush::pipeline
