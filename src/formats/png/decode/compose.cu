// Makes the output if it differs from the unfiltered rows: gathers Adam7's passes, expands as
// libpng does, and converts, rotates and crops.
#include "formats/png/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "pixel/compose_strip.cuh"

namespace pixrush::png {
namespace compose_kernel {

struct Rows {
  const u8* first;
  size_t pitch_bytes;
};

struct Sources {
  Rows passes[kAdam7Passes];
  u32 palette[256];
};

struct Location {
  const u8* row;
  u32 column;
};

__device__ __forceinline__ Location locate_in(const Rows& rows, u32 x, u32 y) {
  return {rows.first + y * rows.pitch_bytes, x};
}

__device__ __forceinline__ Location locate(const Sources& sources, const Shape& shape,
                                           pixel::Point at) {
  if (!shape.is_interlaced) {
    return locate_in(sources.passes[0], at.x, at.y);
  }
  const u32 pass = adam7_pass_of(at.x, at.y);
  const PassGrid grid = adam7_grid(pass);
  return locate_in(sources.passes[pass], at.x >> grid.shift_x, at.y >> grid.shift_y);
}

__device__ __forceinline__ pixel::Pixel from_palette(const Sources& sources, u32 bits,
                                                     Location location) {
  const u32 bit = location.column * bits;
  const u32 color =
      sources.palette[location.row[bit / 8] >> (8 - bits - bit % 8) & ((1U << bits) - 1)];
  return {{color & 255, color >> 8 & 255, color >> 16 & 255, color >> 24}};
}

template <u32 kSampleBytes>
__device__ __forceinline__ pixel::Pixel from_samples(const Shape& shape, Location location) {
  const u8* bytes = location.row + location.column * shape.channels * kSampleBytes;
  pixel::Pixel pixel{};
#pragma unroll
  for (u32 c = 0; c < 4; ++c) {
    if (c < shape.channels) {
      pixel.channel[c] = kSampleBytes == 1 ? bytes[c] : bytes[2 * c] << 8 | bytes[2 * c + 1];
    }
  }
  if (shape.has_key) {
    const u32* samples = pixel.channel;
    const bool is_key =
        samples[0] == shape.key[0] && samples[1] == shape.key[1] && samples[2] == shape.key[2];
    pixel.channel[3] = is_key ? 0 : (1U << 8 * kSampleBytes) - 1;
    pixel.channel[1] = shape.channels == 1 ? samples[3] : samples[1];
  }
  return pixel;
}

// One block for each strip.
__global__ void __launch_bounds__(pixel::kStripThreads) compose_strips(Job job) {
  const gpu::Task task = job[job.strips.tasks][blockIdx.x];
  if (!job[job.reports][task.item].has_output) {
    return;
  }
  const Frame& frame = job[job.frames][task.item];
  const Shape shape = frame.shape;
  auto& sources = gpu::shared<Sources>();
  if (threadIdx.x < shape.passes()) {
    const Pass& pass = job[job.passes][frame.first_pass + threadIdx.x];
    sources.passes[threadIdx.x] = {job[pass.samples], pass.pitch_bytes};
  }
  if (frame.has_palette && threadIdx.x < 1U << shape.bits) {
    sources.palette[threadIdx.x] = job[frame.palette][threadIdx.x];
  }
  __syncthreads();
  const pixel::Target target = frame.output.target;
  const Mode mode = frame.mode;
  const auto compose_from = [&](auto fetch) {
    pixel::compose_strip(
        target, frame.output.memory(job.workspace), task.index, [&](pixel::Point at) {
          return pixel::convert(fetch(locate(sources, shape, at)), mode, target.mode,
                                (1U << target.bits) - 1, target.background);
        });
  };
  if (frame.has_palette) {
    compose_from([&](Location location) { return from_palette(sources, shape.bits, location); });
  } else if (shape.bits == 8) {
    compose_from([&](Location location) { return from_samples<1>(shape, location); });
  } else {
    compose_from([&](Location location) {
      pixel::Pixel pixel = from_samples<2>(shape, location);
      for (u32& channel : pixel.channel) {
        channel >>= 16 - target.bits;
      }
      return pixel;
    });
  }
}

}  // namespace compose_kernel

void compose(const Job& job, Stream stream) {
  using namespace compose_kernel;
  gpu::launch(compose_strips, {job.strips.count, pixel::kStripThreads, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::png
