// Evenly spaced images of one shape on the GPU are planned as one image, and the kernels repeat it.
// RunOptions::stack then describes the others, and each result holds only the first image.
#pragma once

#include <functional>
#include <span>

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

// Returns whether a call whose images are on the GPU may take them as this stack. `in` and `out`
// have the first image of each stack, and `out` is empty if the call allocates its results.
bool can_stack(const RunOptions& options, const detail::Stack& stack, std::span<const ImageView> in,
               std::span<const ImageView> out);

Image image_in_stack(Image first, size_t index, std::ptrdiff_t stride_bytes);
// Returns the stride of one of a call's stacks of results, given its first image.
std::ptrdiff_t result_stride_bytes(const RunOptions& options, size_t output, const Image& first);

// Returns run(lists, options), which makes `outputs` batches. If each list and each batch's part of
// `options.out` is a stack that the options do not yet name, `run` gets those stacks, and its
// results are expanded to all images.
using RunOnLists = std::function<std::vector<Batch>(std::span<const ImageList>, const RunOptions&)>;
std::vector<Batch> map_stacks(const Runtime& runtime, std::span<const ImageList> lists,
                              size_t outputs, const RunOptions& options, const RunOnLists& run);

// The same, for one list and one batch.
template <class Run>
Batch map_stacks(const Runtime& runtime, const ImageList& images, const RunOptions& options,
                 const Run& run) {
  if (images.size() < 2) {
    return run(images, options);
  }
  const auto run_on_lists = [&](std::span<const ImageList> lists, const RunOptions& with) {
    std::vector<Batch> batches;
    batches.push_back(run(lists[0], with));
    return batches;
  };
  return std::move(map_stacks(runtime, {&images, 1}, 1, options, run_on_lists)[0]);
}

}  // namespace pixrush::pipeline
