// A resampling pass on all samples but 8-bit ones. It adds the taps in the CPU engine's order.
#include "gpu/device/kernel.cuh"
#include "ops/resize/job.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::resize {
namespace resample_floats_kernel {

constexpr int kMaxChannels = 4;

struct Pixel {
  float of[kMaxChannels];

  // Applies change(color, alpha) to a pixel of two or four channels.
  template <class Change>
  __device__ __forceinline__ void with_alpha(int channels, const Change& change) {
    of[0] = change(of[0], channels == 2 ? of[1] : of[3]);
    if (channels == 4) {
      of[1] = change(of[1], of[3]);
      of[2] = change(of[2], of[3]);
    }
  }
};

template <class Sample>
__device__ __forceinline__ Pixel load(const u8* at, const Pass& pass) {
  Pixel pixel{};
#pragma unroll
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c < pass.channels) {
      pixel.of[c] = to_float(reinterpret_cast<const Sample*>(at)[c]);
    }
  }
  if (pass.premultiplies) {
    pixel.with_alpha(pass.channels, [](float a, float b) { return premultiplied(a, b); });
  }
  return pixel;
}

template <class Sample>
__device__ __forceinline__ void store(const Pixel& pixel, u8* row, size_t x, const Pass& pass) {
#pragma unroll
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c < pass.channels) {
      reinterpret_cast<Sample*>(row)[x * pass.channels + c] =
          from_float<Sample>(pixel.of[c] > pass.max_value ? pass.max_value : pixel.of[c]);
    }
  }
}

// One thread computes one output pixel.
template <class Sample>
__global__ void __launch_bounds__(kThreads)
    resample_pixels(const __grid_constant__ PassBatch batch, bool is_horizontal,
                    gpu::Workspace workspace) {
  const auto [pass, block] = batch.locate(workspace, blockIdx.x);
  const Rows in = pass.in.resolve(workspace);
  const Rows out = pass.out.resolve(workspace);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / out.width >= static_cast<u32>(out.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % out.width);
  const auto y = static_cast<int>(thread / out.width);
  const size_t pixel_bytes = pass.channels * sizeof(Sample);
  const size_t step_bytes = is_horizontal ? pixel_bytes : in.pitch_bytes;
  const Taps taps = workspace[pass.table.taps][is_horizontal ? x : y];
  const WeightGroup* group = workspace[pass.table.weights] + (is_horizontal ? x : y);
  const u8* at = (is_horizontal ? in.row(y) : in.data + x * pixel_bytes) + taps.first * step_bytes;
  Pixel sum{{-0.0F, -0.0F, -0.0F, -0.0F}};  // Starting from -0 keeps the sign of a zero.
  for (int remaining = taps.count; remaining > 0; remaining -= kGroupTaps) {
    const WeightGroup weights = *group;
    group += is_horizontal ? out.width : out.height;
#pragma unroll
    for (int tap = 0; tap < kGroupTaps; ++tap, at += step_bytes) {
      if (tap < remaining) {
        const Pixel pixel = load<Sample>(at, pass);
#pragma unroll
        for (int c = 0; c < kMaxChannels; ++c) {
          sum.of[c] += pixel.of[c] * __uint_as_float(weights.words[tap]);
        }
      }
    }
  }
  if (pass.unpremultiplies) {
    sum.with_alpha(pass.channels, [](float a, float b) { return unpremultiplied(a, b); });
  }
  switch (pass.out_dtype) {
    case DType::uint8:
      store<u8>(sum, out.row(y), x, pass);
      break;
    case DType::uint16:
      store<u16>(sum, out.row(y), x, pass);
      break;
    case DType::int16:
      store<i16>(sum, out.row(y), x, pass);
      break;
    case DType::float16:
      store<Half>(sum, out.row(y), x, pass);
      break;
    default:
      store<float>(sum, out.row(y), x, pass);
      break;
  }
}

}  // namespace resample_floats_kernel

void resample_floats(const PassBatch& batch, PassKind kind, gpu::Workspace workspace,
                     Stream stream) {
  using namespace resample_floats_kernel;
  with_sample_type(kind.in_dtype, [&](auto sample) {
    gpu::launch(resample_pixels<decltype(sample)>, gpu::user_stream_grid(batch.blocks, kThreads),
                stream, batch, kind.is_horizontal, workspace);
  });
}

}  // namespace pixrush::ops::resize
