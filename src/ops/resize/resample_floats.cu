// A resampling pass on all samples but 8-bit ones. It adds the taps in the CPU engine's order.
#include "ops/resize/job.hpp"
#include "ops/resize/store_sample.cuh"
#include "ops/samples.hpp"

namespace pixrush::ops::resize {
namespace resample_floats_kernel {

template <int kChannels>
struct Pixel {
  float of[kChannels];

  // Applies change(color, alpha) if the pixel has two or four channels.
  template <class Change>
  __device__ __forceinline__ void with_alpha_if(bool condition, const Change& change) {
    if (kChannels % 2 == 0 && condition) {
#pragma unroll
      for (int c = 0; c + 1 < kChannels; ++c) {
        of[c] = change(of[c], of[kChannels - 1]);
      }
    }
  }
};

template <class Sample, int kChannels>
__device__ __forceinline__ Pixel<kChannels> load(const u8* at, const FloatPass& pass) {
  Pixel<kChannels> pixel;
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    pixel.of[c] = to_float(*reinterpret_cast<const Sample*>(pass.in.in_channel(at, c)));
  }
  pixel.with_alpha_if(pass.premultiplies, [](float a, float b) { return premultiplied(a, b); });
  return pixel;
}

template <class Sample, int kChannels>
__device__ __forceinline__ void store(const Pixel<kChannels>& pixel, u8* at, const FloatPass& pass,
                                      const Normalization& normalization) {
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    const Sample sample =
        from_float<Sample>(pixel.of[c] > pass.max_value ? pass.max_value : pixel.of[c]);
    if constexpr (std::is_unsigned_v<Sample>) {
      if (pass.normalizes) {
        store_sample(pass.out.in_channel(at, c),
                     normalization.bits_of(sample, static_cast<u32>(pass.max_value), c),
                     normalization.dtype == DType::float32 ? 4 : 2);
        continue;
      }
    }
    *reinterpret_cast<Sample*>(pass.out.in_channel(at, c)) = sample;
  }
}

struct alignas(16) QuadWeights {
  float of[kQuadSamples];
};

// One thread computes one output pixel.
template <class Sample, int kChannels>
__global__ void __launch_bounds__(kThreads)
    resample_pixels(const __grid_constant__ FloatLaunch launch, gpu::Workspace workspace) {
  const auto [pass, block, repeat] = launch.passes.locate_repeated(workspace, blockIdx.x);
  const bool is_horizontal = launch.is_horizontal;
  const Rows in = pass.in.resolve(workspace, repeat);
  const Rows out = pass.out.resolve(workspace, repeat);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / out.width >= static_cast<u32>(out.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % out.width);
  const auto y = static_cast<int>(thread / out.width);
  const size_t pixel_bytes = pass.in.pixel_stride_bytes;
  const size_t step_bytes = is_horizontal ? pixel_bytes : in.pitch_bytes;
  const Taps taps = workspace[pass.taps][is_horizontal ? x : y];
  const auto* quad =
      reinterpret_cast<const QuadWeights*>(workspace[pass.weights]) + (is_horizontal ? x : y);
  const u8* at = (is_horizontal ? in.row(y) : in.data + x * pixel_bytes) + taps.first * step_bytes;
  Pixel<kChannels> sum;
#pragma unroll
  for (float& each : sum.of) {
    each = -0.0F;  // Starting from -0 keeps the sign of a zero.
  }
#pragma unroll 1
  for (int remaining = taps.count; remaining > 0; remaining -= kQuadSamples) {
    const QuadWeights weights = *quad;
    quad += is_horizontal ? out.width : out.height;
#pragma unroll
    for (int tap = 0; tap < kQuadSamples; ++tap, at += step_bytes) {
      if (tap < remaining) {
        const Pixel<kChannels> pixel = load<Sample, kChannels>(at, pass);
#pragma unroll
        for (int c = 0; c < kChannels; ++c) {
          sum.of[c] += pixel.of[c] * weights.of[tap];
        }
      }
    }
  }
  sum.with_alpha_if(pass.unpremultiplies, [](float a, float b) { return unpremultiplied(a, b); });
  u8* const to = out.row(y) + static_cast<size_t>(pass.flips ? out.width - 1 - x : x) *
                                  pass.out.pixel_stride_bytes;
  switch (pass.out_dtype) {
    case DType::uint8:
      store<u8>(sum, to, pass, launch.normalization);
      break;
    case DType::uint16:
      store<u16>(sum, to, pass, launch.normalization);
      break;
    case DType::int16:
      store<i16>(sum, to, pass, launch.normalization);
      break;
    case DType::float16:
      store<Half>(sum, to, pass, launch.normalization);
      break;
    default:
      store<float>(sum, to, pass, launch.normalization);
      break;
  }
}

template <class Sample>
auto kernel_for(int channels) {
  return with_channels(channels, [](auto count) { return resample_pixels<Sample, count.value>; });
}

}  // namespace resample_floats_kernel

void resample_floats(const FloatLaunch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace resample_floats_kernel;
  with_sample_type(launch.in_dtype, [&](auto sample) {
    gpu::launch(kernel_for<decltype(sample)>(launch.channels),
                gpu::user_stream_grid(launch.passes.blocks, kThreads), stream, launch, workspace);
  });
}

}  // namespace pixrush::ops::resize
