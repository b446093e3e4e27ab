// Makes the output for what decode_pixels could not finish. It turns or widens that
// kernel's pixels, or for other samplings and colour spaces makes them from the planes.
#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "pixel/compose_strip.cuh"

namespace pixrush::jpeg {
namespace compose_kernel {

template <class Sample>
__device__ __forceinline__ pixel::Pixel pixel_from_planes(const Job& job, const Planes& planes,
                                                          const pixel::Target& target,
                                                          pixel::Point at) {
  pixel::Pixel pixel = planes.pixel_at<Sample>(job.workspace, at);
  constexpr bool kWide = sizeof(Sample) > 1;
  for (u32& channel : pixel.channel) {
    channel >>= kWide ? planes.bits - target.bits : 0;
  }
  pixel = pixel::convert(pixel, planes.mode, target.mode, kWide ? (1U << target.bits) - 1 : 255,
                         target.background);
  for (u32& channel : pixel.channel) {  // A lossless sample may have more bits than its file says.
    channel &= kWide && target.view.dtype == DType::uint8 ? 0xFF : ~0U;
  }
  return pixel;
}

__device__ __forceinline__ pixel::Pixel pixel_from_upright(const u8* pixels,
                                                           const pixel::Target& upright,
                                                           pixel::Point at) {
  const pixel::Point origin = upright.placement.origin;
  const u8* from = pixels + upright.view.pitch_bytes * static_cast<u32>(at.y - origin.y) +
                   static_cast<u32>((at.x - origin.x) * upright.view.channels);
  pixel::Pixel pixel{};
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    pixel.channel[c] = c < upright.view.channels ? from[c] : 0;
  }
  return pixel;
}

// One block for each strip.
__global__ void __launch_bounds__(pixel::kStripThreads) compose_strips(Job job) {
  const gpu::Task task = job[job.strips.tasks][blockIdx.x];
  auto& picture = gpu::shared<Picture>();
  gpu::block_copy(&picture, job[job.pictures] + task.item);
  __syncthreads();
  const pixel::Target target = picture.output.target;
  const auto compose_from = [&](auto fetch) {
    pixel::compose_strip(target, picture.output.memory(job.workspace), task.index, fetch);
  };
  if (picture.fused) {
    const u8* pixels = job[picture.upright.staged];
    const pixel::Target upright = picture.upright.target;
    compose_from([&](pixel::Point at) { return pixel_from_upright(pixels, upright, at); });
  } else if (picture.planes.wide) {
    compose_from(
        [&](pixel::Point at) { return pixel_from_planes<u16>(job, picture.planes, target, at); });
  } else {
    compose_from(
        [&](pixel::Point at) { return pixel_from_planes<u8>(job, picture.planes, target, at); });
  }
}

}  // namespace compose_kernel

void compose(const Job& job, Stream stream) {
  using namespace compose_kernel;
  gpu::launch(compose_strips, {job.strips.count, pixel::kStripThreads, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::jpeg
