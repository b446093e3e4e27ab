// The kernel that computes the bitwise OR of each image's samples.
#pragma once

#include "core/base.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/image.hpp"

namespace pixrush::gpu {

struct SampleBits {
  ImageView view;  // The samples are `uint8` or `uint16`.
  u32 bits;        // The result, which must be 0 at the start.
};

// The list is in GPU memory. The work on an image may end as soon as its `bits` reach `enough`.
PIXRUSH_NEEDS_CUDA(void or_samples(SampleBits* images, u32 count, u32 enough, Stream stream));

}  // namespace pixrush::gpu
