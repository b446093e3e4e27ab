// How the kernels read and write a level: four pixels of a row at a time, starting at a multiple of
// four.
#pragma once

#include "gpu/device/intrinsics.cuh"
#include "ops/blend/fringe.hpp"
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
  const auto* row = rows.row<const Sample>(y);
#pragma unroll
  for (int i = 0; i < kPatchWidth * kColors; ++i) {
    if (i % kColors < channels && is_in_range(x + i / kColors, rows.width)) {
      quad.of[i % kColors][i / kColors] = to_float(row[(x + i / kColors) * channels + i % kColors]);
    }
  }
}

// Returns whether the aligned words that hold four pixels all lie within their row.
template <int kChannels>
__device__ __forceinline__ bool can_load_words(const Rows& rows, int x, int y) {
  const auto start = static_cast<u32>(reinterpret_cast<size_t>(rows.row(y))) + x * kChannels;
  const int margin = start % 4 == 0 ? 0 : divide_up(3, kChannels);
  return x >= margin && x + kPatchWidth + margin <= rows.width;
}

// Each byte is placed in the mantissa of 2^23, which is four times as fast as a conversion.
template <int kChannels>
__device__ __forceinline__ void load_bytes(Quad<kChannels>& quad, const Rows& rows, int x, int y) {
  const auto words = load_words<kChannels>(rows.row(y) + x * kChannels);
#pragma unroll
  for (int i = 0; i < kPatchWidth * kChannels; ++i) {
    quad.of[i % kChannels][i / kChannels] =
        __uint_as_float(__byte_perm(words.of[i / 4], 0x4B000000, 0x7440 + i % 4)) - 0x1p23F;
  }
}

// The source for level 0. If kByteChannels is 0, it handles images of any type and channel count.
template <int kByteChannels>
struct ImageSource {
  // The number of colour planes in a Quad, which may exceed channels().
  static constexpr int kColors = kByteChannels > 0 ? kByteChannels : kMaxChannels;
  static constexpr bool kAreImages = true;
  static constexpr bool kAreFinite = kByteChannels > 0;

  Layer layer;

  __device__ ImageSource(const Pass& pass, u32 index) : layer(pass.layers[index]) {}
  __device__ static int channels(const Pass& pass) {
    return kByteChannels > 0 ? kByteChannels : pass.channels;
  }
  [[nodiscard]] __device__ const Box& box() const { return layer.box; }

  // weights() and colors() return 0 outside the box.
  [[nodiscard]] __device__ __forceinline__ Quad<1> weights(const Pass& /*pass*/, int x,
                                                           int y) const {
    Quad<1> quad{};
    x -= layer.box.left;
    y -= layer.box.top;
    if (!is_in_range(y, layer.pixels.height)) {
      return quad;
    }
    if (layer.mask.data == nullptr) {
#pragma unroll
      for (int i = 0; i < kPatchWidth; ++i) {
        quad.of[0][i] = is_in_range(x + i, layer.pixels.width) ? 1 : 0;
      }
    } else if (layer.mask_dtype == DType::uint8 && can_load_words<1>(layer.mask, x, y)) {
      load_bytes(quad, layer.mask, x, y);
#pragma unroll
      for (float& weight : quad.of[0]) {
        weight *= layer.mask_scale;
      }
    } else {
      with_device_sample_type(layer.mask_dtype, [&](auto sample) {
        load_samples<decltype(sample)>(quad, layer.mask, 1, x, y);
      });
#pragma unroll
      for (float& weight : quad.of[0]) {
        weight = weight_of(weight, layer.mask_scale);
      }
    }
    return quad;
  }

  [[nodiscard]] __device__ __forceinline__ Quad<kColors> colors(const Pass& pass, int x,
                                                                int y) const {
    Quad<kColors> quad{};
    x -= layer.box.left;
    y -= layer.box.top;
    if (!is_in_range(y, layer.pixels.height)) {
      return quad;
    }
    if constexpr (kByteChannels == 0) {
      with_device_sample_type(pass.dtype, [&](auto sample) {
        load_samples<decltype(sample)>(quad, layer.pixels, pass.channels, x, y);
      });
    } else if (can_load_words<kColors>(layer.pixels, x, y)) {
      load_bytes(quad, layer.pixels, x, y);
    } else {
      load_samples<u8>(quad, layer.pixels, kColors, x, y);
    }
    return quad;
  }

  // Returns the marks of four pixels within the layer's squares. They are loaded as half a word,
  // with no shift, so that the thread does not wait for them before it loads the weights.
  [[nodiscard]] __device__ __forceinline__ u32 marks(const Pass& pass, u32 x, u32 y) const {
    if (!layer.has_masked_pixels) {
      return 0;
    }
    const SquareMarks& square = pass.marks[square_index(layer, x / kSquareSide, y / kSquareSide)];
    return __ldg(reinterpret_cast<const u16*>(&square.rows[y % kSquareSide]) + x / kPatchWidth % 2);
  }

  // Without prefetching, the branches above allow a thread only one load in flight.
  __device__ __forceinline__ void prefetch(const Pass& pass, int x, int y) const {
    x -= layer.box.left;
    y -= layer.box.top;
    if (is_in_range(x, layer.pixels.width) && is_in_range(y, layer.pixels.height)) {
      const size_t pixel_bytes = channels(pass) * (kByteChannels > 0 ? 1 : bytes_of(pass.dtype));
      gpu::prefetch(layer.pixels.row(y) + x * pixel_bytes);
      if (layer.mask.data != nullptr) {
        gpu::prefetch(layer.mask.row(y) + x * bytes_of(layer.mask_dtype));
      }
    }
  }

  __device__ __forceinline__ static void store(const Pass& pass, int x, int y,
                                               const Quad<kColors>& quad) {
    if constexpr (kByteChannels == 0) {
      with_device_sample_type(
          pass.dtype, [&](auto sample) { store_samples<decltype(sample)>(pass, x, y, quad); });
    } else if (x + kPatchWidth <= pass.out.width) {
      Words<kColors> words;
#pragma unroll
      for (int i = 0; i < kColors; ++i) {
        const auto byte = [&](int at) -> u32 {
          return to_output_sample<u8>(quad.of[at % kColors][at / kColors], pass.max_value);
        };
        words.of[i] = __byte_perm(__byte_perm(byte(4 * i), byte(4 * i + 1), 0x40),
                                  __byte_perm(byte(4 * i + 2), byte(4 * i + 3), 0x40), 0x5410);
      }
      store_words(pass.out.row(y) + x * kColors, words);
    } else {
      store_samples<u8>(pass, x, y, quad);
    }
  }

 private:
  __device__ static size_t bytes_of(DType dtype) {
    const size_t wide_bytes = dtype == DType::float32 ? 4 : 2;
    return dtype == DType::uint8 ? 1 : wide_bytes;
  }

  template <class Sample>
  __device__ __forceinline__ static void store_samples(const Pass& pass, int x, int y,
                                                       const Quad<kColors>& quad) {
    auto* row = pass.out.row<Sample>(y);
#pragma unroll
    for (int i = 0; i < kPatchWidth * kColors; ++i) {
      if (i % kColors < channels(pass) && x + i / kColors < pass.out.width) {
        row[(x + i / kColors) * channels(pass) + i % kColors] =
            to_output_sample<Sample>(quad.of[i % kColors][i / kColors], pass.max_value);
      }
    }
  }
};

// The source for the levels above 0.
struct FloatSource {
  static constexpr int kColors = kMaxChannels;
  static constexpr bool kAreImages = false;

  Planes planes;

  __device__ FloatSource(const Pass& pass, u32 index) : planes(pass.fine.layers[index]) {}
  __device__ static int channels(const Pass& pass) { return pass.channels; }
  [[nodiscard]] __device__ const Box& box() const { return planes.box; }

  // weights(), coverage() and colors() require a position inside the box.
  [[nodiscard]] __device__ Quad<1> weights(const Pass& pass, int x, int y) const {
    return load<1>(pass.in_layer(planes, x, y) + pass.channels * box().width(), 1);
  }
  [[nodiscard]] __device__ Quad<1> coverage(const Pass& pass, int x, int y) const {
    return load<1>(pass.in_layer(planes, x, y) + (pass.channels + 1) * box().width(), 1);
  }
  [[nodiscard]] __device__ Quad<kColors> colors(const Pass& pass, int x, int y) const {
    return load<kColors>(pass.in_layer(planes, x, y), pass.channels);
  }

  [[nodiscard]] __device__ static u32 marks(const Pass& /*pass*/, u32 /*x*/, u32 /*y*/) {
    return 0;
  }
  __device__ void prefetch(const Pass& /*pass*/, int /*x*/, int /*y*/) const {}

  __device__ __forceinline__ static void store(const Pass& pass, int x, int y,
                                               const Quad<kColors>& quad) {
    float* at = pass.in_canvas(pass.fine, x, y);
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      if (c < pass.channels) {
        const float* values = quad.of[c];
        *reinterpret_cast<float4*>(at + c * pass.fine.canvas.box.width()) = {values[0], values[1],
                                                                             values[2], values[3]};
      }
    }
  }

 private:
  template <int kPlanes>
  [[nodiscard]] __device__ __forceinline__ Quad<kPlanes> load(const float* at, int count) const {
    Quad<kPlanes> quad;
#pragma unroll
    for (int c = 0; c < kPlanes; ++c) {
      const float4 values =
          c < count ? __ldg(reinterpret_cast<const float4*>(at + c * box().width())) : float4{};
      quad.of[c][0] = values.x;
      quad.of[c][1] = values.y;
      quad.of[c][2] = values.z;
      quad.of[c][3] = values.w;
    }
    return quad;
  }
};

// Returns a bit for each of four pixels that has weight.
__device__ __forceinline__ u32 weighted_bits(const Quad<1>& weights) {
  u32 bits = 0;
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    bits |= weights.of[0][i] > 0 ? 1U << i : 0;
  }
  return bits;
}

// Returns a bit for each of four pixels where a layer other than `current` has weight, and
// matches(colors, pixel) holds for that layer's colours.
template <class Source, class Matches>
__device__ __forceinline__ u32 match_other_layers(const Pass& pass, u32 current, int x, int y,
                                                  const Matches& matches) {
  const int cell = pass.cells.at(x, y);
  u32 bits = 0;
#pragma unroll 1
  for (u32 entry = pass.cells.starts[cell]; entry < pass.cells.starts[cell + 1]; ++entry) {
    const u32 index = pass.cells.layers[entry];
    if (index == current || !pass.layers[index].box.intersects({x, y, x + kPatchWidth, y + 1})) {
      continue;
    }
    const Source other(pass, index);
    const Quad<1> weights = other.weights(pass, x, y);
    const auto colors = other.colors(pass, x, y);
#pragma unroll
    for (int i = 0; i < kPatchWidth; ++i) {
      bits |= weights.of[0][i] > 0 && matches(colors, i) ? 1U << i : 0;
    }
  }
  return bits;
}

// Multiplies four values by the attenuation that their pixels' marks give.
__device__ __forceinline__ void attenuate(float (&values)[kPatchWidth], u32 marks) {
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    values[i] *= attenuation_of(marks >> 4 * i);
  }
}

// Returns visit(type_identity) for the source of the pass's images.
template <class Visit>
auto with_image_source(const Pass& pass, const Visit& visit) {
  switch (pass.dtype == DType::uint8 ? pass.channels : 0) {
    case 1:
      return visit(std::type_identity<ImageSource<1>>{});
    case 3:
      return visit(std::type_identity<ImageSource<3>>{});
    case 4:
      return visit(std::type_identity<ImageSource<4>>{});
    default:
      return visit(std::type_identity<ImageSource<0>>{});
  }
}

// Returns visit(type_identity) for the source of the pass's fine level.
template <class Visit>
auto with_source(const Pass& pass, const Visit& visit) {
  return pass.has_images() ? with_image_source(pass, visit)
                           : visit(std::type_identity<FloatSource>{});
}

}  // namespace pixrush::ops::blend
