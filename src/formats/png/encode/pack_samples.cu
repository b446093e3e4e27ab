// Packs samples of any strides and precision into the interleaved rows that the other kernels read.
#include "formats/png/encode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::png::encoder {
namespace pack_samples_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kMaxChannels = 4;

template <class Sample>
__device__ __forceinline__ void pack(const Job& job, const Frame& frame, gpu::Task task) {
  const Samples samples = frame.samples;
  const Scaler scaler = frame.scaler;
  const u32 width = frame.width;
  const u32 channels = frame.pixel_bytes / sizeof(Sample);
  const u32 pixels_per_block = divide_up(width * frame.height, frame.tile_count);
  const u32 end = min((task.index + 1) * pixels_per_block, width * frame.height);
  const u8* first = job.first_sample(samples);
  auto* packed = reinterpret_cast<Sample*>(job.workspace[frame.rows.staged]);
  u32 used_bits = 0;
#pragma unroll 4
  for (u32 pixel = task.index * pixels_per_block + threadIdx.x; pixel < end; pixel += kThreads) {
    const u32 y = pixel / width;
    const u8* in =
        first + y * samples.pitch_bytes + (pixel - y * width) * samples.pixel_stride_bytes;
#pragma unroll
    for (u32 c = 0; c < kMaxChannels; ++c) {
      if (c < channels) {
        const u32 sample =
            __ldg(reinterpret_cast<const Sample*>(in + c * samples.channel_stride_bytes));
        used_bits |= sample;
        packed[pixel * channels + c] = scaler(sample);
      }
    }
  }
  if (!scaler.is_in_range(used_bits)) {
    atomicOr(&job.workspace[job.locations][task.item].used_bits, used_bits);
  }
}

// A block takes about a tile's worth of pixels, and a thread takes one pixel at a time.
__global__ void __launch_bounds__(kThreads) pack_pixels(Job job) {
  const gpu::Task task = job.tile_task(blockIdx.x);
  const Frame& frame = job.workspace[job.frames][task.item];
  if (!frame.is_packed_first || task.index >= frame.tile_count) {
    return;
  }
  if (frame.sample_bytes == 1) {
    pack<u8>(job, frame, task);
  } else {
    pack<u16>(job, frame, task);
  }
}

}  // namespace pack_samples_kernel

void pack_samples(const Job& job, Stream stream) {
  using namespace pack_samples_kernel;
  gpu::launch(pack_pixels, {job.tasks.count * kBlockTiles, kThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::png::encoder
