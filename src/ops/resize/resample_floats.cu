// A resampling pass on all samples but 8-bit ones. It adds the taps in the CPU engine's order.
#include "gpu/device/dependent_launch.cuh"
#include "ops/resize/job.hpp"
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
__device__ __forceinline__ void store(const Pixel<kChannels>& pixel, u8* at, const FloatPass& pass,
                                      const Normalization& normalization) {
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    const auto sample =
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

// The outputs of a thread, which all have the same weights.
template <class Sample, int kChannels>
struct Outputs {
  Pixel<kChannels> sums[kThreadPixels];
  const u8* first_taps[kThreadPixels];

  // The strides are from tap to tap and from channel to channel. Constant ones save most of the
  // arithmetic on addresses.
  __device__ __forceinline__ void add_taps(const QuadWeights* quad, int quad_stride, int count,
                                           size_t tap_bytes, size_t channel_bytes,
                                           bool premultiplies) {
#pragma unroll 1
    for (; count > 0; count -= kQuadSamples, quad += quad_stride) {
      const QuadWeights weights = *quad;
#pragma unroll
      for (int i = 0; i < kThreadPixels; ++i) {
#pragma unroll
        for (int tap = 0; tap < kQuadSamples; ++tap) {
          // A tap past the last adds -0, which changes no sum.
          const bool exists = tap == 0 || tap < count;
          Pixel<kChannels> pixel;
#pragma unroll
          for (int c = 0; c < kChannels; ++c) {
            const u8* at =
                first_taps[i] + static_cast<std::ptrdiff_t>(tap * tap_bytes + c * channel_bytes);
            pixel.of[c] = to_float(exists ? *reinterpret_cast<const Sample*>(at) : Sample{});
          }
          pixel.with_alpha_if(premultiplies, [](float a, float b) { return premultiplied(a, b); });
#pragma unroll
          for (int c = 0; c < kChannels; ++c) {
            sums[i].of[c] += pixel.of[c] * (exists ? weights.of[tap] : -0.0F);
          }
        }
        first_taps[i] += kQuadSamples * tap_bytes;
      }
    }
  }
};

template <int kChannels>
__device__ __forceinline__ void store_as(DType dtype, const Pixel<kChannels>& pixel, u8* to,
                                         const FloatPass& pass,
                                         const Normalization& normalization) {
  switch (dtype) {
    case DType::uint8:
      return store<u8>(pixel, to, pass, normalization);
    case DType::uint16:
      return store<u16>(pixel, to, pass, normalization);
    case DType::int16:
      return store<i16>(pixel, to, pass, normalization);
    case DType::float16:
      return store<Half>(pixel, to, pass, normalization);
    default:
      return store<float>(pixel, to, pass, normalization);
  }
}

// A thread computes kThreadPixels pixels: of one column in a horizontal pass, and otherwise of one
// row.
template <class Sample, int kChannels>
__global__ void __launch_bounds__(kThreads, gpu::clamp_blocks_per_sm(kThreads, 5))
    resample_pixels(gpu::DependentLaunch start, const __grid_constant__ FloatLaunch launch,
                    gpu::Workspace workspace) {
  start.wait();
  const auto [pass, block, repeat] = launch.passes.locate_repeated(workspace, blockIdx.x);
  const bool is_horizontal = launch.is_horizontal;
  const Rows in = pass.in.resolve(workspace, repeat);
  const Rows out = pass.out.resolve(workspace, repeat);
  const Size threads = float_pass_threads(pass.out, is_horizontal);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / threads.width >= static_cast<u32>(threads.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % threads.width);
  const auto y = static_cast<int>(thread / threads.width);
  const auto column_of = [&](int i) -> u32 {
    return is_horizontal ? x : x + i * static_cast<u32>(threads.width);
  };
  const auto row_of = [&](int i) -> u32 { return is_horizontal ? y * u32{kThreadPixels} + i : y; };
  const size_t pixel_bytes = pass.in.pixel_stride_bytes;
  const int output = is_horizontal ? x : y;
  const Taps taps = workspace[pass.taps][output];
  Outputs<Sample, kChannels> outputs;
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    // An output past the image's edge repeats the last, and is not stored.
    outputs.first_taps[i] =
        is_horizontal ? in.row(min(row_of(i), out.height - 1U)) + taps.first * pixel_bytes
                      : in.row(taps.first) + min(column_of(i), out.width - 1U) * pixel_bytes;
#pragma unroll
    for (float& sum : outputs.sums[i].of) {
      sum = -0.0F;  // Starting from -0 keeps the sign of a zero.
    }
  }
  const auto* quad = reinterpret_cast<const QuadWeights*>(workspace[pass.weights]) + output;
  if (!pass.in.is_interleaved(kChannels, sizeof(Sample))) {
    outputs.add_taps(quad, is_horizontal ? out.width : out.height, taps.count,
                     is_horizontal ? pixel_bytes : in.pitch_bytes, pass.in.channel_stride_bytes,
                     pass.premultiplies);
  } else if (is_horizontal) {
    outputs.add_taps(quad, out.width, taps.count, kChannels * sizeof(Sample), sizeof(Sample),
                     pass.premultiplies);
  } else {
    outputs.add_taps(quad, out.height, taps.count, in.pitch_bytes, sizeof(Sample),
                     pass.premultiplies);
  }
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    if (column_of(i) < static_cast<u32>(out.width) && row_of(i) < static_cast<u32>(out.height)) {
      Pixel<kChannels>& sum = outputs.sums[i];
      sum.with_alpha_if(pass.unpremultiplies,
                        [](float a, float b) { return unpremultiplied(a, b); });
      const size_t column = pass.flips ? out.width - 1 - column_of(i) : column_of(i);
      store_as(pass.out_dtype, sum, out.row(row_of(i)) + column * pass.out.pixel_stride_bytes, pass,
               launch.normalization);
    }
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
    gpu::launch_dependent(kernel_for<decltype(sample)>(launch.channels),
                          gpu::user_stream_grid(launch.passes.blocks, kThreads), stream, launch,
                          workspace);
  });
}

}  // namespace pixrush::ops::resize
