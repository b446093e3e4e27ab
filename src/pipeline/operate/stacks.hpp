// Evenly spaced images of one shape on the GPU are planned as one image, and the kernels repeat it.
// RunOptions::stack then describes the others, and the result holds only the first image.
#pragma once

#include <functional>

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

// Returns whether a call whose images are on the GPU may take them as this stack. `out` is the
// first output, or null if the call allocates its results.
bool can_stack(const RunOptions& options, const detail::Stack& stack, const ImageView& in,
               const ImageView* out);

Image image_in_stack(Image first, size_t index, std::ptrdiff_t stride_bytes);
// Returns the stride of a stack's results, given the first.
std::ptrdiff_t result_stride_bytes(const RunOptions& options, const Image& first);

// Returns run(images, options). If the images form a stack that the options do not yet name, `run`
// gets that stack, and its result is expanded to all images.
Batch map_stacks(const Runtime& runtime, const ImageList& images, const RunOptions& options,
                 const std::function<Batch(const ImageList&, const RunOptions&)>& run);

}  // namespace pixrush::pipeline
