// Four pixels of a row that start at a multiple of four, and how the kernels load their samples.
#pragma once

#include "gpu/device/global_memory.cuh"
#include "ops/blend/pass.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::blend {

template <int kPlanes>
struct Quad {
  float of[kPlanes][kPatchWidth];
};

template <class Visit>
__device__ __forceinline__ void with_device_sample_type(DType dtype, const Visit& visit) {
  if (dtype == DType::uint8) {
    visit(u8{});
  } else if (dtype == DType::uint16) {
    visit(u16{});
  } else if (dtype == DType::int16) {
    visit(i16{});
  } else if (dtype == DType::float16) {
    visit(Half{});
  } else {
    visit(float{});
  }
}

__device__ __forceinline__ bool is_in_range(int index, int count) {
  return static_cast<u32>(index) < static_cast<u32>(count);
}

// Leaves the elements of `quad` that lie outside the row unchanged.
template <class Sample, int kColors>
__device__ __forceinline__ void load_samples(Quad<kColors>& quad, const Rows& rows, int channels,
                                             int x, int y) {
  const auto* row = gpu::assume_global(rows.row<const Sample>(y));
#pragma unroll
  for (int i = 0; i < kPatchWidth * kColors; ++i) {
    if (i % kColors < channels && is_in_range(x + i / kColors, rows.width)) {
      quad.of[i % kColors][i / kColors] = to_float(row[(x + i / kColors) * channels + i % kColors]);
    }
  }
}

// Four pixels of bytes, as they were loaded. Using them is left for later, so that a thread can
// have the loads of several rows in flight.
template <int kChannels>
struct ByteQuad {
  u32 words[kChannels + 1];
  u32 shift_bits;

  // This reads up to four more bytes on either side.
  __device__ __forceinline__ void load(size_t address) {
    shift_bits = 8 * static_cast<u32>(address);
#pragma unroll
    for (int i = 0; i <= kChannels; ++i) {
      words[i] = __ldg(gpu::global_at<const u32>(address & ~size_t{3}) + i);
    }
  }
  // Pixels outside the row are zeros.
  __device__ __forceinline__ void load_within_row(const Rows& rows, int x, int y) {
    const u8* row = rows.row(y);
#pragma unroll 1
    for (int at = x * kChannels; at < (x + kPatchWidth) * kChannels; ++at) {
      words[kChannels] = is_in_range(at, rows.width * kChannels) ? __ldg(row + at) : 0;
#pragma unroll
      for (int i = 0; i < kChannels; ++i) {
        words[i] = __funnelshift_r(words[i], words[i + 1], 8);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ u32 word(int index) const {
    return __funnelshift_r(words[index], words[index + 1], shift_bits);
  }
};

// Returns a byte of a word times a power of two, or times 0. The byte is placed in the mantissa of
// 2^23, which is four times as fast as a conversion.
__device__ __forceinline__ float scaled_byte(u32 word, int index, float factor) {
  return __fmaf_rn(__uint_as_float(__byte_perm(word, 0x4B000000, 0x7440 + index)), factor,
                   -0x1p23F * factor);
}

__device__ __forceinline__ void store_plane(float* at, const float (&values)[kPatchWidth]) {
  *reinterpret_cast<float4*>(at) = {values[0], values[1], values[2], values[3]};
}

// Returns a bit for each of four pixels that has weight.
__device__ __forceinline__ u32 weighted_bits(const Quad<1>& weights) {
  u32 bits = 0;
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    bits |= weights.of[0][i] > 0 ? 1U << i : 0;
  }
  return bits;
}

}  // namespace pixrush::ops::blend
