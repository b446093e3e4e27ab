#include "gpu/device/kernel.cuh"
#include "ops/color/conversion.hpp"

namespace pixrush::ops::color {
namespace convert_kernel {

template <class Sample>
struct Quad {
  Color<Sample> of[kThreadPixels];
};

// Four pixels fill whole words, so they are loaded and stored as words where they are aligned.
template <class Sample, int kChannels>
struct alignas(4 * sizeof(Sample)) Packed {
  Sample of[kThreadPixels * kChannels];

  __device__ static bool is_aligned_and_full(const Sample* at, int count) {
    return count == kThreadPixels && reinterpret_cast<size_t>(at) % alignof(Packed) == 0;
  }
};

// Calls visit(integral_constant) with the number of channels, from 1 to 4.
template <class Visit>
__device__ __forceinline__ void with_channels(int channels, const Visit& visit) {
  if (channels == 1) {
    visit(std::integral_constant<int, 1>{});
  } else if (channels == 2) {
    visit(std::integral_constant<int, 2>{});
  } else if (channels == 3) {
    visit(std::integral_constant<int, 3>{});
  } else {
    visit(std::integral_constant<int, 4>{});
  }
}

// Past the row's end, its last pixel is repeated.
template <class Sample, int kChannels>
__device__ __forceinline__ void load(Quad<Sample>& quad, const Sample* at, int count) {
  using Four = Packed<Sample, kChannels>;
  Four four;
  if (Four::is_aligned_and_full(at, count)) {
    four = *reinterpret_cast<const Four*>(at);
  } else {
#pragma unroll
    for (int i = 0; i < kThreadPixels * kChannels; ++i) {
      four.of[i] = at[min(i / kChannels, count - 1) * kChannels + i % kChannels];
    }
  }
#pragma unroll
  for (int i = 0; i < kThreadPixels * kChannels; ++i) {
    quad.of[i / kChannels].channel[i % kChannels] = value_of<Value<Sample>>(four.of[i]);
  }
}

template <class Sample, int kChannels>
__device__ __forceinline__ void store(const Quad<Sample>& quad, Sample* at, int count) {
  using Four = Packed<Sample, kChannels>;
  Four four;
#pragma unroll
  for (int i = 0; i < kThreadPixels * kChannels; ++i) {
    four.of[i] = sample_of<Sample>(quad.of[i / kChannels].channel[i % kChannels]);
  }
  if (Four::is_aligned_and_full(at, count)) {
    *reinterpret_cast<Four*>(at) = four;
    return;
  }
#pragma unroll
  for (int i = 0; i < kThreadPixels * kChannels; ++i) {
    if (i / kChannels < count) {
      at[i] = four.of[i];
    }
  }
}

template <class Sample>
__device__ __forceinline__ Quad<Sample> read(const Conversion& job, int x, int y, int count) {
  Quad<Sample> quad{};
  if (job.components == 0) {
    with_channels(channels_in(job.modes.from), [&](auto channels) {
      load<Sample, channels.value>(
          quad, job.in.row<const Sample>(y) + static_cast<size_t>(x) * channels.value, count);
    });
  } else if constexpr (std::is_unsigned_v<Sample>) {
#pragma unroll
    for (int i = 0; i < kThreadPixels * 3; ++i) {
      quad.of[i / 3].channel[i % 3] = job.plane_sample<Sample>(i % 3, x + min(i / 3, count - 1), y);
    }
  }
#pragma unroll
  for (Color<Sample>& pixel : quad.of) {
    pixel = converted(pixel, job.modes);
  }
  return quad;
}

template <class Sample>
__device__ __forceinline__ void write_nv12(const Conversion& job, int x, int pair, int count) {
  Quad<Sample> chroma{};
  for (int y = 2 * pair; y < 2 * pair + 2; ++y) {
    const Quad<Sample> quad = read<Sample>(job, x, min(y, job.in.height - 1), count);
#pragma unroll
    for (int i = 0; i < kThreadPixels; ++i) {
      chroma.of[i].channel[0] +=
          quad.of[i / 2 * 2].channel[1 + i % 2] + quad.of[i / 2 * 2 + 1].channel[1 + i % 2] + 1;
    }
    if (y < job.in.height) {
      store<Sample, 1>(quad, job.out.row<Sample>(y) + x, round_up(count, 2));
    }
  }
#pragma unroll
  for (Color<Sample>& sum : chroma.of) {
    sum.channel[0] /= 4;
  }
  store<Sample, 1>(chroma, job.out.row<Sample>(job.in.height + pair) + x, round_up(count, 2));
}

template <class Sample>
__device__ __forceinline__ void convert_quad(const Conversion& job, int x, int y) {
  const int count = min(kThreadPixels, job.in.width - x);
  if constexpr (std::is_unsigned_v<Sample>) {
    if (job.to_nv12) {
      write_nv12<Sample>(job, x, y, count);
      return;
    }
  }
  const Quad<Sample> quad = read<Sample>(job, x, y, count);
  with_channels(channels_in(job.modes.to), [&](auto channels) {
    store<Sample, channels.value>(
        quad, job.out.row<Sample>(y) + static_cast<size_t>(x) * channels.value, count);
  });
}

template <class Sample>
__global__ void __launch_bounds__(kThreads)
    convert_pixels(const __grid_constant__ ConversionBatch batch, gpu::Workspace workspace) {
  const auto [job, block] = batch.locate(workspace, blockIdx.x);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread < threads_of(job)) {
    const u32 threads_per_row = divide_up<u32>(job.in.width, kThreadPixels);
    convert_quad<Sample>(job, static_cast<int>(thread % threads_per_row * kThreadPixels),
                         static_cast<int>(thread / threads_per_row));
  }
}

}  // namespace convert_kernel

void convert(const ConversionBatch& batch, DType dtype, gpu::Workspace workspace, Stream stream) {
  using namespace convert_kernel;
  with_sample_type(dtype, [&](auto sample) {
    gpu::launch(convert_pixels<decltype(sample)>, gpu::user_stream_grid(batch.blocks, kThreads),
                stream, batch, workspace);
  });
}

}  // namespace pixrush::ops::color
