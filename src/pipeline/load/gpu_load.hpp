// Decodes files with the kernels and makes rows of them, without a wait between the two.
#pragma once

#include <functional>

#include "ops/tensor/row_maker.hpp"
#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {

// The rows that one view makes of a load's decoded pixels.
struct ViewRound {
  const LoadOptions* options;
  // These have an entry for each row. A row that failed has a null spec, and an empty source.
  std::vector<const ops::tensor::RowSpec*> specs;
  std::vector<ImageView> sources;
  // Returns where the rows go. This may wait for memory, so it is called only when they are made.
  std::function<TensorView()> place_rows;
};

// The items' targets and the rows are on the GPU, and the rows are written after `fence`. An item
// that gets an error leaves its rows with any values.
void load_on_gpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                 std::span<const ViewRound> views, const gpu::Fence& fence, CancelToken& cancel);

}  // namespace pixrush::pipeline
