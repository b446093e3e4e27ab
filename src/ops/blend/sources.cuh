// How the kernels read and write a level: four pixels of a row at a time, from a multiple of four.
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
__device__ __forceinline__ void with_samples(DType dtype, const Visit& visit) {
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

__device__ __forceinline__ bool is_within(int index, int count) {
  return static_cast<u32>(index) < static_cast<u32>(count);
}

// What is outside the row stays as it is.
template <class Sample, int kMax>
__device__ __forceinline__ void load_samples(Quad<kMax>& quad, const Rows& rows, int channels,
                                             int x, int y) {
  const auto* row = rows.row<const Sample>(y);
#pragma unroll
  for (int i = 0; i < kPatchWidth * kMax; ++i) {
    if (i % kMax < channels && is_within(x + i / kMax, rows.width)) {
      quad.of[i % kMax][i / kMax] = to_float(row[(x + i / kMax) * channels + i % kMax]);
    }
  }
}

// Whether the words that hold four pixels are all within their row.
template <int kChannels>
__device__ __forceinline__ bool has_words(const Rows& rows, int x, int y) {
  const auto start = static_cast<u32>(reinterpret_cast<size_t>(rows.row(y))) + x * kChannels;
  const int margin = start % 4 == 0 ? 0 : divide_up(3, kChannels);
  return x >= margin && x + kPatchWidth + margin <= rows.width;
}

// A byte is put under the exponent of 2^23, which is four times as fast as converting it.
template <int kChannels>
__device__ __forceinline__ void load_bytes(Quad<kChannels>& quad, const Rows& rows, int x, int y) {
  const auto words = load_words<kChannels>(rows.row(y) + x * kChannels);
#pragma unroll
  for (int i = 0; i < kPatchWidth * kChannels; ++i) {
    quad.of[i % kChannels][i / kChannels] =
        __uint_as_float(__byte_perm(words.of[i / 4], 0x4B000000, 0x7440 + i % 4)) - 0x1p23F;
  }
}

// Level 0. kByteChannels is 0 for images of any type and channels.
template <int kByteChannels>
struct Images {
  static constexpr int kMax = kByteChannels > 0 ? kByteChannels : kMaxChannels;
  static constexpr bool kAreImages = true;
  static constexpr bool kAreFinite = kByteChannels > 0;

  Layer layer;

  __device__ Images(const Pass& pass, u32 index) : layer(pass.layers[index]) {}
  __device__ static int channels(const Pass& pass) {
    return kByteChannels > 0 ? kByteChannels : pass.channels;
  }
  [[nodiscard]] __device__ const Box& box() const { return layer.box; }

  // This and the next are 0 outside the box.
  [[nodiscard]] __device__ __forceinline__ Quad<1> weights(const Pass& /*pass*/, int x,
                                                           int y) const {
    Quad<1> quad{};
    x -= layer.box.left;
    y -= layer.box.top;
    if (!is_within(y, layer.pixels.height)) {
      return quad;
    }
    if (layer.mask.data == nullptr) {
#pragma unroll
      for (int i = 0; i < kPatchWidth; ++i) {
        quad.of[0][i] = is_within(x + i, layer.pixels.width) ? 1 : 0;
      }
    } else if (layer.mask_dtype == DType::uint8 && has_words<1>(layer.mask, x, y)) {
      load_bytes(quad, layer.mask, x, y);
#pragma unroll
      for (float& weight : quad.of[0]) {
        weight *= layer.mask_scale;
      }
    } else {
      with_samples(layer.mask_dtype,
                   [&](auto sample) { load_samples<decltype(sample)>(quad, layer.mask, 1, x, y); });
#pragma unroll
      for (float& weight : quad.of[0]) {
        weight = weight_of(weight, layer.mask_scale);
      }
    }
    return quad;
  }

  [[nodiscard]] __device__ __forceinline__ Quad<kMax> colors(const Pass& pass, int x, int y) const {
    Quad<kMax> quad{};
    x -= layer.box.left;
    y -= layer.box.top;
    if (!is_within(y, layer.pixels.height)) {
      return quad;
    }
    if constexpr (kByteChannels == 0) {
      with_samples(pass.dtype, [&](auto sample) {
        load_samples<decltype(sample)>(quad, layer.pixels, pass.channels, x, y);
      });
    } else if (has_words<kMax>(layer.pixels, x, y)) {
      load_bytes(quad, layer.pixels, x, y);
    } else {
      load_samples<u8>(quad, layer.pixels, kMax, x, y);
    }
    return quad;
  }

  // Of four pixels within the box's squares. Half a word is loaded, and not shifted, so that the
  // thread does not wait for it before it loads the weights.
  [[nodiscard]] __device__ __forceinline__ u32 marks(const Pass& pass, u32 x, u32 y) const {
    if (!layer.hides_pixels) {
      return 0;
    }
    const Marks& square = pass.marks[square_index(layer, x / kSquareSide, y / kSquareSide)];
    return __ldg(reinterpret_cast<const u16*>(&square.rows[y % kSquareSide]) + x / kPatchWidth % 2);
  }

  // The branches above keep a thread from having more than one load under way.
  __device__ __forceinline__ void prefetch(const Pass& pass, int x, int y) const {
    x -= layer.box.left;
    y -= layer.box.top;
    if (is_within(x, layer.pixels.width) && is_within(y, layer.pixels.height)) {
      const size_t pixel_bytes = channels(pass) * (kByteChannels > 0 ? 1 : bytes_of(pass.dtype));
      gpu::prefetch(layer.pixels.row(y) + x * pixel_bytes);
      if (layer.mask.data != nullptr) {
        gpu::prefetch(layer.mask.row(y) + x * bytes_of(layer.mask_dtype));
      }
    }
  }

  __device__ __forceinline__ static void store(const Pass& pass, int x, int y,
                                               const Quad<kMax>& quad) {
    if constexpr (kByteChannels == 0) {
      with_samples(pass.dtype,
                   [&](auto sample) { store_samples<decltype(sample)>(pass, x, y, quad); });
    } else if (x + kPatchWidth <= pass.out.width) {
      Words<kMax> words;
#pragma unroll
      for (int i = 0; i < kMax; ++i) {
        const auto byte = [&](int at) -> u32 {
          return result_of<u8>(quad.of[at % kMax][at / kMax], pass.largest);
        };
        words.of[i] = __byte_perm(__byte_perm(byte(4 * i), byte(4 * i + 1), 0x40),
                                  __byte_perm(byte(4 * i + 2), byte(4 * i + 3), 0x40), 0x5410);
      }
      store_words(pass.out.row(y) + x * kMax, words);
    } else {
      store_samples<u8>(pass, x, y, quad);
    }
  }

 private:
  __device__ static size_t bytes_of(DType dtype) {
    const size_t deep = dtype == DType::float32 ? 4 : 2;
    return dtype == DType::uint8 ? 1 : deep;
  }

  template <class Sample>
  __device__ __forceinline__ static void store_samples(const Pass& pass, int x, int y,
                                                       const Quad<kMax>& quad) {
    auto* row = pass.out.row<Sample>(y);
#pragma unroll
    for (int i = 0; i < kPatchWidth * kMax; ++i) {
      if (i % kMax < channels(pass) && x + i / kMax < pass.out.width) {
        row[(x + i / kMax) * channels(pass) + i % kMax] =
            result_of<Sample>(quad.of[i % kMax][i / kMax], pass.largest);
      }
    }
  }
};

// The other levels.
struct Floats {
  static constexpr int kMax = kMaxChannels;
  static constexpr bool kAreImages = false;

  Planes planes;

  __device__ Floats(const Pass& pass, u32 index) : planes(pass.fine.layers[index]) {}
  __device__ static int channels(const Pass& pass) { return pass.channels; }
  [[nodiscard]] __device__ const Box& box() const { return planes.box; }

  // These three are only for what is inside the box.
  [[nodiscard]] __device__ Quad<1> weights(const Pass& pass, int x, int y) const {
    return load<1>(pass.in_layer(planes, x, y) + pass.channels * box().width(), 1);
  }
  [[nodiscard]] __device__ Quad<1> coverage(const Pass& pass, int x, int y) const {
    return load<1>(pass.in_layer(planes, x, y) + (pass.channels + 1) * box().width(), 1);
  }
  [[nodiscard]] __device__ Quad<kMax> colors(const Pass& pass, int x, int y) const {
    return load<kMax>(pass.in_layer(planes, x, y), pass.channels);
  }

  [[nodiscard]] __device__ static u32 marks(const Pass& /*pass*/, u32 /*x*/, u32 /*y*/) {
    return 0;
  }
  __device__ void prefetch(const Pass& /*pass*/, int /*x*/, int /*y*/) const {}

  __device__ __forceinline__ static void store(const Pass& pass, int x, int y,
                                               const Quad<kMax>& quad) {
    float* at = pass.in_canvas(pass.fine, x, y);
#pragma unroll
    for (int c = 0; c < kMax; ++c) {
      if (c < pass.channels) {
        const float* four = quad.of[c];
        *reinterpret_cast<float4*>(at + c * pass.fine.canvas.box.width()) = {four[0], four[1],
                                                                             four[2], four[3]};
      }
    }
  }

 private:
  template <int kPlanes>
  [[nodiscard]] __device__ __forceinline__ Quad<kPlanes> load(const float* at, int count) const {
    Quad<kPlanes> quad;
#pragma unroll
    for (int c = 0; c < kPlanes; ++c) {
      const float4 four =
          c < count ? __ldg(reinterpret_cast<const float4*>(at + c * box().width())) : float4{};
      quad.of[c][0] = four.x;
      quad.of[c][1] = four.y;
      quad.of[c][2] = four.z;
      quad.of[c][3] = four.w;
    }
    return quad;
  }
};

// A bit for each of four pixels that has weight.
__device__ __forceinline__ u32 shown_bits(const Quad<1>& weights) {
  u32 bits = 0;
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    bits |= weights.of[0][i] > 0 ? 1U << i : 0;
  }
  return bits;
}

// A bit for each of four pixels at which some other layer has weight, and matches(colors, pixel)
// holds for that layer's colours.
template <class Source, class Matches>
__device__ __forceinline__ u32 shown_elsewhere(const Pass& pass, u32 own, int x, int y,
                                               const Matches& matches) {
  const int cell = pass.cells.at(x, y);
  u32 bits = 0;
#pragma unroll 1
  for (u32 entry = pass.cells.starts[cell]; entry < pass.cells.starts[cell + 1]; ++entry) {
    const u32 index = pass.cells.layers[entry];
    if (index == own || !pass.layers[index].box.meets({x, y, x + kPatchWidth, y + 1})) {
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

// Multiplies four values by the factors of their pixels' marks.
__device__ __forceinline__ void apply_grades(float (&values)[kPatchWidth], u32 marks) {
#pragma unroll
  for (int i = 0; i < kPatchWidth; ++i) {
    values[i] *= factor_of(marks >> 4 * i);
  }
}

// Returns visit(type_identity) for the source of the pass's images.
template <class Visit>
auto with_images(const Pass& pass, const Visit& visit) {
  switch (pass.dtype == DType::uint8 ? pass.channels : 0) {
    case 1:
      return visit(std::type_identity<Images<1>>{});
    case 3:
      return visit(std::type_identity<Images<3>>{});
    case 4:
      return visit(std::type_identity<Images<4>>{});
    default:
      return visit(std::type_identity<Images<0>>{});
  }
}

// Likewise for the source of its fine level.
template <class Visit>
auto with_source(const Pass& pass, const Visit& visit) {
  return pass.has_images() ? with_images(pass, visit) : visit(std::type_identity<Floats>{});
}

}  // namespace pixrush::ops::blend
