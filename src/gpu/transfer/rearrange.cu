#include "gpu/device/kernel.cuh"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace rearrange_kernel {

constexpr u32 kThreads = 1024;

template <class Sample>
__device__ void copy_band(const ImageView& to, const ImageView& from) {
  const u32 width = from.width;
  for (u32 pixel = threadIdx.x; pixel < width * from.height; pixel += kThreads) {
    const u32 y = pixel / width;
    const u32 x = pixel - y * width;
    u8* out = static_cast<u8*>(to.data) + y * to.pitch_bytes + x * to.pixel_stride_bytes;
    const u8* in =
        static_cast<const u8*>(from.data) + y * from.pitch_bytes + x * from.pixel_stride_bytes;
    for (int c = 0; c < from.channels; ++c) {
      *reinterpret_cast<Sample*>(out + c * to.channel_stride_bytes) =
          *reinterpret_cast<const Sample*>(in + c * from.channel_stride_bytes);
    }
  }
}

// A block copies one band, and each thread copies one pixel at a time.
__global__ void __launch_bounds__(kThreads) copy_bands(const PixelCopy* bands) {
  const PixelCopy band = bands[blockIdx.x];
  const DType dtype = band.from.dtype;
  if (dtype == DType::uint8) {
    copy_band<u8>(band.to, band.from);
  } else if (dtype == DType::float32 || dtype == DType::int32) {
    copy_band<u32>(band.to, band.from);
  } else if (dtype == DType::float64 || dtype == DType::int64) {
    copy_band<u64>(band.to, band.from);
  } else {
    copy_band<u16>(band.to, band.from);
  }
}

}  // namespace rearrange_kernel

void rearrange(const PixelCopy* bands, u32 count, Stream stream) {
  using namespace rearrange_kernel;
  launch(copy_bands, {count, kThreads}, stream, bands);
}

}  // namespace pixrush::gpu
