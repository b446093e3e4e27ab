// Makes the output if it differs from the region's samples: expands the palette, makes the picture,
// converts and rotates.
#include "formats/tiff/decode/job.hpp"
#include "pixel/compose_strip.cuh"

namespace pixrush::tiff {
namespace compose_kernel {

// One block for each strip of the output.
__global__ void __launch_bounds__(pixel::kStripThreads) compose_strips(Job job) {
  const gpu::Task task = job[job.strips.tasks][blockIdx.x];
  if (job[job.statuses][task.item].flags != 0) {
    return;
  }
  const Frame frame = job[job.frames][task.item];
  const pixel::Target& target = frame.composed.target;
  const pixel::SampleFormat& format = frame.format;
  const u32 largest = (1U << format.bits) - 1;
  const u32 flipped = frame.inverts_inks ? largest : 0;
  const int channels = pixel::channels_of(format.mode);
  pixel::compose_strip(
      target, frame.composed.memory(job.workspace), task.index, [&](pixel::Point at) {
        const u8* samples =
            job[frame.region] + at.y * frame.pitch_bytes + at.x * size_t{frame.pixel_stride_bytes};
        const auto sample = [&](int c) -> u32 {
          return frame.sample_bytes == 1 ? samples[c] : reinterpret_cast<const u16*>(samples)[c];
        };
        pixel::Pixel pixel{};
        const u32 color = frame.has_palette ? job[frame.palette][sample(0)] : 0;
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          if (c < channels) {
            pixel.channel[c] = frame.has_palette ? color >> 8 * c & 0xFF : sample(c) ^ flipped;
          }
        }
        pixel = pixel::picture_of(pixel, format, largest);
#pragma unroll
        for (u32& channel : pixel.channel) {
          channel >>= format.bits - target.bits;
        }
        return pixel::convert(pixel, format.mode, target.mode, (1U << target.bits) - 1,
                              target.background);
      });
}

}  // namespace compose_kernel

void compose(const Job& job, Stream stream) {
  using namespace compose_kernel;
  gpu::launch(compose_strips, {job.strips.count, pixel::kStripThreads, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::tiff
