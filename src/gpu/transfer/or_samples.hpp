// The kernel that ORs the samples of each of some images.
#pragma once

#include "core/base.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/image.hpp"

namespace pixrush::gpu {

struct SampleBits {
  ImageView view;  // Of `uint8` or `uint16`.
  u32 bits;        // It must be 0 at the start.
};

// The list is in GPU memory. The work on an image may end as soon as its bits are `enough` or more.
PIXRUSH_NEEDS_CUDA(void or_samples(SampleBits* images, u32 count, u32 enough, Stream stream));

}  // namespace pixrush::gpu
