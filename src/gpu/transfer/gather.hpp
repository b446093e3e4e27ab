// A kernel that uploads many small pinned buffers. The copy engine can saturate PCIe with them too,
// but the driver spends some 3 microseconds on each, which is longer than a small photograph's
// transfer.
#pragma once

#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

constexpr size_t kGatherSliceBytes = 16 << 10;

// A part of a buffer that crosses no address that is a multiple of kGatherSliceBytes.
struct GatherSlice {
  const u8* from;
  Offset<u8> to;
  u32 bytes;
};

// The list of slices is in pinned memory.
PIXRUSH_NEEDS_CUDA(void gather(const GatherSlice* slices, u32 count, Workspace workspace,
                               Stream stream));

}  // namespace pixrush::gpu
