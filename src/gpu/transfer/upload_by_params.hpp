// Uploading small tables as the parameters of a kernel. The host's copy may be freed at once,
// nothing waits for pinned memory, and a CUDA graph keeps the bytes itself.
#pragma once

#include "core/base.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

// `to` must be aligned to 8 bytes, and `bytes` must be a multiple of 8.
PIXRUSH_NEEDS_CUDA(void upload_by_params(u8* to, const u8* from, size_t bytes, Stream stream));

}  // namespace pixrush::gpu
