// Fetching many small pinned buffers with a kernel. The copy engine fills the link with them too,
// but the driver spends some 3 microseconds on each, more than the link takes for a small
// photograph.
#pragma once

#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

constexpr size_t kGatherSliceBytes = 16 << 10;

// Its source crosses no multiple of kGatherSliceBytes.
struct GatherSlice {
  const u8* from;
  Offset<u8> to;
  u32 bytes;
};

// The slices are in pinned memory.
PIXRUSH_NEEDS_CUDA(void gather(const GatherSlice* slices, u32 count, Workspace workspace,
                               Stream stream));

}  // namespace pixrush::gpu
