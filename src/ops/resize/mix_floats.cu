// A pass on any other samples than full bytes. It adds the taps in the CPU engine's order.
#include "gpu/device/kernel.cuh"
#include "ops/resize/alpha.hpp"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace mix_floats_kernel {

constexpr int kMaxChannels = 4;

struct Pixel {
  float of[kMaxChannels];

  // Applies change(color, alpha), for two or four channels.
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
          from_float<Sample>(pixel.of[c] > pass.largest ? pass.largest : pixel.of[c]);
    }
  }
}

// One thread for each pixel of the result.
template <class Sample>
__global__ void __launch_bounds__(kThreads)
    mix_pixels(const __grid_constant__ Passes all, bool is_across, gpu::Workspace workspace) {
  const auto [pass, block] = all.share(workspace, blockIdx.x);
  const Rows in = pass.in.in(workspace);
  const Rows out = pass.out.in(workspace);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / out.width >= static_cast<u32>(out.height)) {
    return;
  }
  const auto x = static_cast<int>(thread % out.width);
  const auto y = static_cast<int>(thread / out.width);
  const size_t pixel_bytes = pass.channels * sizeof(Sample);
  const size_t step_bytes = is_across ? pixel_bytes : in.pitch_bytes;
  const Taps taps = workspace[pass.table.taps][is_across ? x : y];
  const Weights* group = workspace[pass.table.weights] + (is_across ? x : y);
  const u8* at = (is_across ? in.row(y) : in.data + x * pixel_bytes) + taps.first * step_bytes;
  Pixel sum{{-0.0F, -0.0F, -0.0F, -0.0F}};  // It keeps the sign of a zero.
  for (int left = taps.count; left > 0; left -= kGroupTaps) {
    const Weights weights = *group;
    group += is_across ? out.width : out.height;
#pragma unroll
    for (int tap = 0; tap < kGroupTaps; ++tap, at += step_bytes) {
      if (tap < left) {
        const Pixel pixel = load<Sample>(at, pass);
#pragma unroll
        for (int c = 0; c < kMaxChannels; ++c) {
          sum.of[c] += pixel.of[c] * __uint_as_float(weights.words[tap]);
        }
      }
    }
  }
  if (pass.unmultiplies) {
    sum.with_alpha(pass.channels, [](float a, float b) { return unmultiplied(a, b); });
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

}  // namespace mix_floats_kernel

void mix_floats(const Passes& all, PassKind kind, gpu::Workspace workspace, Stream stream) {
  using namespace mix_floats_kernel;
  with_sample_type(kind.in_dtype, [&](auto sample) {
    gpu::launch(mix_pixels<decltype(sample)>, gpu::callers_grid(all.blocks, kThreads), stream, all,
                kind.is_across, workspace);
  });
}

}  // namespace pixrush::ops::resize
