// The kernels that move and inspect pixels and tables for every format and operator.
#pragma once

#include "core/views.hpp"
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

// Uploads many small pinned buffers. The copy engine can saturate PCIe with them too, but the
// driver spends some 3 microseconds on each, which is longer than a small photograph's transfer.
// The list of slices is in pinned memory.
PIXRUSH_NEEDS_CUDA(void gather(const GatherSlice* slices, u32 count, Workspace workspace,
                               Stream stream));

constexpr size_t kCopyAlignment = 16;

// Copies between GPU memory and pinned memory, which must both be aligned to kCopyAlignment.
PIXRUSH_NEEDS_CUDA(void copy_by_kernel(u8* to, const u8* from, u32 bytes, Stream stream));

// Uploads a small table as the parameters of a kernel. The host's copy may be freed at once,
// nothing waits for pinned memory, and a CUDA graph keeps the bytes itself. `to` must be aligned to
// 8 bytes, and `bytes` must be a multiple of 8.
PIXRUSH_NEEDS_CUDA(void upload_by_params(u8* to, const u8* from, size_t bytes, Stream stream));

// Copies within the GPU between any strides, for any number of images in one launch. The list and
// its views are in GPU memory, and the samples are aligned to their size.
PIXRUSH_NEEDS_CUDA(void rearrange(const PixelCopy* bands, u32 count, Stream stream));

struct SampleBits {
  ImageView view;  // The samples are `uint8` or `uint16`.
  u32 bits;        // The result, which must be 0 at the start.
};

// Computes the bitwise OR of each image's samples. The list is in GPU memory. The work on an image
// may end as soon as its `bits` reach `enough`.
PIXRUSH_NEEDS_CUDA(void or_samples(SampleBits* images, u32 count, u32 enough, Stream stream));

}  // namespace pixrush::gpu
