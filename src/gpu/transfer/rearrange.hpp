// Copying within the GPU between any strides, for any number of images in one launch.
#pragma once

#include "core/views.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

// The list and its views are in GPU memory, and the samples are aligned to their size.
PIXRUSH_NEEDS_CUDA(void rearrange(const PixelCopy* bands, u32 count, Stream stream));

}  // namespace pixrush::gpu
