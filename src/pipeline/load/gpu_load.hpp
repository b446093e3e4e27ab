// Decodes files with the kernels and resizes them, without a wait between the two.
#pragma once

#include "ops/resize/operators.hpp"
#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {

// The resizing of a load's decoded pixels.
struct Resizing {
  const LoadOptions* options;
  // These have an entry for each row. A row that failed has no spec, and an empty source.
  std::vector<std::optional<ops::resize::ResizeSpec>> specs;
  std::vector<bool> flips;
  std::vector<ImageView> sources;
  TensorView rows;
};

// The items' targets and the rows are on the GPU, and the rows are written after `fence`. An item
// that gets an error leaves its row with any values.
void load_on_gpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                 const Resizing& resizing, const gpu::Fence& fence, CancelToken& cancel);

}  // namespace pixrush::pipeline
