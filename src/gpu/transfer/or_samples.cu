#include "gpu/device/kernel.cuh"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace or_samples_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kBlocksPerImage = 32;

// A thread takes some columns of every 32nd row.
__global__ void __launch_bounds__(kThreads) or_rows(SampleBits* images, u32 enough) {
  SampleBits& image = images[blockIdx.x / kBlocksPerImage];
  const ImageView view = image.view;
  u32 bits = 0;
  for (u32 y = blockIdx.x % kBlocksPerImage; y < static_cast<u32>(view.height);
       y += kBlocksPerImage) {
    const u8* row = static_cast<const u8*>(view.data) + y * view.pitch_bytes;
    for (u32 x = threadIdx.x; x < static_cast<u32>(view.width); x += kThreads) {
      for (int c = 0; c < view.channels; ++c) {
        const u8* sample = row + x * view.pixel_stride_bytes + c * view.channel_stride_bytes;
        bits |= view.dtype == DType::uint8 ? *sample : *reinterpret_cast<const u16*>(sample);
      }
    }
    if (__syncthreads_or(bits >= enough) != 0) {
      break;
    }
  }
  for (u32 distance = kWarpSize / 2; distance > 0; distance /= 2) {
    bits |= __shfl_sync(kAllLanes, bits, threadIdx.x % kWarpSize ^ distance);
  }
  if (threadIdx.x % kWarpSize == 0 && bits != 0) {
    atomicOr(&image.bits, bits);
  }
}

}  // namespace or_samples_kernel

void or_samples(SampleBits* images, u32 count, u32 enough, Stream stream) {
  using namespace or_samples_kernel;
  launch(or_rows, {count * kBlocksPerImage, kThreads}, stream, images, enough);
}

}  // namespace pixrush::gpu
