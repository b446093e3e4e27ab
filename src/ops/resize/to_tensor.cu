#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace to_tensor_kernel {

// With fewer pixels per thread, too few loads are in flight.
constexpr u32 kThreadPixels = 4;
constexpr u32 kBlockPixels = kThreads * kThreadPixels;

// One thread converts kThreadPixels pixels of one image, which are kThreads pixels apart.
template <class Bits, bool kHas16Bit>
__global__ void __launch_bounds__(kThreads)
    convert_images(const __grid_constant__ ToTensorJob job, u32 image_blocks,
                   gpu::Workspace workspace) {
  const TensorFormat& format = job.format;
  const u32 index = blockIdx.x / image_blocks;
  const u32 first = blockIdx.x % image_blocks * kBlockPixels + threadIdx.x;
  const ImageState state = workspace[job.states][index];
  const u8* image = workspace[job.images] + index * job.image_bytes;
  const u32 max_value = kHas16Bit ? workspace[job.max_values][index] : 0;
  Bits* out = reinterpret_cast<Bits*>(workspace[job.outputs][index]);
  u32 offsets[kThreadPixels];
#pragma unroll
  for (u32 i = 0; i < kThreadPixels; ++i) {
    const u32 pixel = min(first + i * kThreads, format.pixels() - 1);
    offsets[i] = format.channels * (state == ImageState::flipped
                                        ? pixel + format.width - 1 - 2 * (pixel % format.width)
                                        : pixel);
  }
  for (u32 c = 0; c < format.channels; ++c) {
    u32 values[kThreadPixels] = {};
    if (max_value > 0) {
#pragma unroll
      for (u32 i = 0; i < kThreadPixels; ++i) {
        const u32 sample = reinterpret_cast<const u16*>(image)[offsets[i] + c];
        values[i] = job.normalization.bits_of(sample, max_value, c);
      }
    } else if (state != ImageState::missing) {
#pragma unroll
      for (u32 i = 0; i < kThreadPixels; ++i) {
        values[i] = __ldg(workspace[job.lut] + (256 * c + __ldg(image + (offsets[i] + c))));
      }
    }
#pragma unroll
    for (u32 i = 0; i < kThreadPixels; ++i) {
      if (const u32 pixel = first + i * kThreads; pixel < format.pixels()) {
        out[pixel * format.pixel_stride + c * format.channel_stride] = static_cast<Bits>(values[i]);
      }
    }
  }
}

template <class Bits>
auto kernel_for(const ToTensorJob& job) {
  return job.has_16_bit ? convert_images<Bits, true> : convert_images<Bits, false>;
}

}  // namespace to_tensor_kernel

void to_tensor(const ToTensorJob& job, gpu::Workspace workspace, Stream stream) {
  using namespace to_tensor_kernel;
  const u32 image_blocks = divide_up(job.format.pixels(), kBlockPixels);
  const auto wide = job.format.sample_bytes == 2 ? kernel_for<u16>(job) : kernel_for<u32>(job);
  gpu::launch(job.format.sample_bytes == 1 ? convert_images<u8, false> : wide,
              gpu::user_stream_grid(job.count * image_blocks, kThreads), stream, job, image_blocks,
              workspace);
}

}  // namespace pixrush::ops::resize
