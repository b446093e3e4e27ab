// Writes the outputs that decode_pixels cannot finish. This kernel orients or widens that kernel's
// pixels, or computes the pixels from the planes for other samplings and colour spaces.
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
  for (u32& channel : pixel.channel) {  // A lossless sample may exceed the declared precision.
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

// One thread block for each strip.
__global__ void __launch_bounds__(pixel::kStripThreads) compose_strips(Job job) {
  const gpu::Task task = job[job.strips.tasks][blockIdx.x];
  auto& frame = gpu::shared<Frame>();
  gpu::block_copy(&frame, job[job.frames] + task.item);
  __syncthreads();
  const pixel::Target target = frame.output.target;
  const auto compose_from = [&](auto fetch) {
    pixel::compose_strip(target, frame.output.memory(job.workspace), task.index, fetch);
  };
  if (frame.fused) {
    const u8* pixels = job[frame.upright.staged];
    const pixel::Target upright = frame.upright.target;
    compose_from([&](pixel::Point at) { return pixel_from_upright(pixels, upright, at); });
  } else if (frame.planes.wide) {
    compose_from(
        [&](pixel::Point at) { return pixel_from_planes<u16>(job, frame.planes, target, at); });
  } else {
    compose_from(
        [&](pixel::Point at) { return pixel_from_planes<u8>(job, frame.planes, target, at); });
  }
}

}  // namespace compose_kernel

void compose(const Job& job, Stream stream) {
  using namespace compose_kernel;
  gpu::launch(compose_strips, {job.strips.count, pixel::kStripThreads, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::jpeg
