// Small tables on their way to the GPU as the arguments of a kernel. The host's copy may go at
// once, nothing waits for pinned memory, and a CUDA graph keeps the bytes itself.
#pragma once

#include "core/base.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

// `to` is aligned to 8 bytes, and `bytes` is a multiple of that.
PIXRUSH_NEEDS_CUDA(void upload_by_params(u8* to, const u8* from, size_t bytes, Stream stream));

}  // namespace pixrush::gpu
