// How the kernels read and write a level. A source reads one layer's quads in one column.
#pragma once

#include "gpu/device/intrinsics.cuh"
#include "ops/blend/fringe.hpp"
#include "ops/blend/quads.cuh"

namespace pixrush::ops::blend {

struct RowRange {
  int first;
  int count;

  [[nodiscard]] __device__ bool contains(int y) const { return is_in_range(y - first, count); }
};

// The source for the levels above 0. If kChannels is 0, it handles any channel count.
template <int kChannels>
class FloatSource {
 public:
  static constexpr int kColors = kChannels > 0 ? kChannels : kMaxChannels;
  static constexpr bool kAreImages = false;
  static constexpr bool kAreFinite = false;
  using CoarseSource = FloatSource;

  struct Fetched {
    Quad<kColors> colors;
    Quad<1> weights;
    Quad<1> coverage;
  };

  // A column outside the layer has no rows.
  __device__ __forceinline__ FloatSource(const Pass& pass, const Level& level, u32 index, int x) {
    const Planes planes = level.layers[index];
    const Box& box = planes.box;
    const bool is_inside = is_in_range(x - box.left, box.width());
    first_ = gpu::assume_global(pass.in_layer(planes, is_inside ? x : box.left, box.top));
    width_ = box.width();
    rows_ = {box.top, is_inside ? box.height() : 0};
  }
  __device__ static int channels(const Pass& pass) {
    return kChannels > 0 ? kChannels : pass.channels;
  }
  __device__ static const Box& box_of(const Pass& /*pass*/, const Level& level, u32 index) {
    return level.layers[index].box;
  }

  // Starts the loads of four pixels, which are zeros outside the box. The compiler drops the loads
  // of the planes that are not used.
  [[nodiscard]] __device__ __forceinline__ Fetched fetch(const Pass& pass, int y) const {
    const bool is_inside = rows_.contains(y);
    const u32 row_floats = (channels(pass) + kExtraPlanes) * width_;
    const float* at =
        first_ + size_t{static_cast<u32>(is_inside ? y - rows_.first : 0)} * row_floats;
    const auto load = [&](float(&values)[kPatchWidth], u32 plane, bool exists) {
      const float4 loaded = gpu::load_or_zeros(at + size_t{plane} * width_, is_inside && exists);
      memcpy(values, &loaded, sizeof loaded);
    };
    Fetched row;
    load(row.weights.of[0], channels(pass), true);
    load(row.coverage.of[0], channels(pass) + 1, true);
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      load(row.colors.of[c], c, c < channels(pass));
    }
    return row;
  }
  [[nodiscard]] __device__ static Quad<1> weights(const Fetched& row) { return row.weights; }
  [[nodiscard]] __device__ static Quad<kColors> colors(const Fetched& row) { return row.colors; }

  __device__ __forceinline__ static void store(const Pass& pass, int x, int y,
                                               const Quad<kColors>& quad) {
    float* at = pass.in_canvas(pass.fine, x, y);
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      if (c < channels(pass)) {
        store_plane(at + c * pass.fine.canvas.box.width(), quad.of[c]);
      }
    }
  }

 private:
  const float* first_;
  u32 width_;
  RowRange rows_;
};

// Returns the rows of a layer in which the words around the quad at `x` lie within the images.
// Only the first and the last pixels of an image lack such words.
__device__ __forceinline__ RowRange padded_rows_of(const Layer& layer, int x) {
  const int first = x < kPatchWidth ? 1 : 0;
  const int end = layer.box.height() - (x + 2 * kPatchWidth > layer.box.width() ? 1 : 0);
  return {first, layer.has_usual_pitches ? max(end - first, 0) : 0};
}

// The source for level 0. If kByteChannels is 0, it handles images of any type and channel count.
// If kByteMasks, no layer has a mask of another type than uint8.
template <int kByteChannels, bool kByteMasks>
class ImageSource {
 public:
  // The number of colour planes in a Quad, which may exceed channels().
  static constexpr int kColors = kByteChannels > 0 ? kByteChannels : kMaxChannels;
  static constexpr bool kAreImages = true;
  static constexpr bool kAreFinite = kByteChannels > 0;
  using CoarseSource = FloatSource<kByteChannels>;

  struct Fetched {
    std::conditional_t<kAreFinite, ByteQuad<kColors>, Quad<kColors>> pixels;
    std::conditional_t<kByteMasks, ByteQuad<1>, Quad<1>> mask;
    u32 inside;  // A byte for each pixel, which is 1 if that lies within the layer, and else 0.
    u32 marks;
  };

  // A column outside the layer reads the nearest pixels, and ignores them.
  __device__ __forceinline__ ImageSource(const Pass& pass, const Level& /*level*/, u32 index, int x)
      : layer_(gpu::assume_global(pass.layers + index)) {
    const Layer layer = *layer_;
    const auto bits = [](int pixels) { return 8 * clamp_to(pixels, kPatchWidth); };
    inside_ = __funnelshift_lc(0, kOnes, bits(layer.box.left - x)) &
              __funnelshift_rc(kOnes, 0, bits(x + kPatchWidth - layer.box.right));
    x_ = max(min(x - layer.box.left, layer.box.width() - 1), 1 - kPatchWidth);
    top_ = layer.box.top;
    padded_rows_ = padded_rows_of(layer, x_);
    mask_scale_ = layer.mask_scale;
    pixels_ = {reinterpret_cast<size_t>(layer.pixels.data) + x_ * kColors,
               static_cast<u32>(layer.pixels.pitch_bytes)};
    mask_ = {reinterpret_cast<size_t>(layer.mask.data) + x_,
             static_cast<u32>(layer.mask.pitch_bytes)};
    if (pass.marks != nullptr && layer.has_masked_pixels && inside_ != 0) {
      // A quad's marks are half a word.
      marks_ = {
          reinterpret_cast<size_t>(pass.marks + square_index(layer, x / u32{kSquareSide}, 0)) +
              x / u32{kPatchWidth} % 2 * sizeof(u16),
          static_cast<u32>(squares_of(layer.box).width() * sizeof(SquareMarks))};
    }
  }
  __device__ static int channels(const Pass& pass) {
    return kByteChannels > 0 ? kByteChannels : pass.channels;
  }
  __device__ static const Box& box_of(const Pass& pass, const Level& /*level*/, u32 index) {
    return pass.layers[index].box;
  }

  // Starts the loads of the quad in any row of the canvas.
  [[nodiscard]] __device__ __forceinline__ Fetched fetch(const Pass& pass, int canvas_y) const {
    Fetched row{};
    const int y = canvas_y - top_;
    const bool has_mask = mask_.pitch_bytes != 0;
    if (padded_rows_.contains(y)) {
      if constexpr (kAreFinite) {
        row.pixels.load(pixels_.at(y));
      }
      if constexpr (kByteMasks) {
        row.mask.words[0] = kOnes;
        if (has_mask) {
          row.mask.load(mask_.at(y));
        }
      }
    } else if (inside_ != 0 && is_in_range(y, layer_->pixels.height)) {
      if constexpr (kAreFinite) {
        row.pixels.load_within_row(layer_->pixels, x_, y);
      }
      if constexpr (kByteMasks) {
        row.mask.words[0] = kOnes;
        if (layer_->mask.data != nullptr) {
          row.mask.load_within_row(layer_->mask, x_, y);
        }
      }
    } else {
      return row;
    }
    row.inside = inside_;
    if (marks_.pitch_bytes != 0) {
      const auto line = static_cast<u32>(canvas_y);
      row.marks = __ldg(gpu::global_at<const u16>(marks_.at(line / kSquareSide) +
                                                  line % kSquareSide * sizeof(u32)));
    }
    if constexpr (!kAreFinite) {
      load_any(row.pixels, layer_->pixels, pass.dtype, pass.channels, y);
    }
    if constexpr (!kByteMasks) {
      row.mask = {{{1, 1, 1, 1}}};
      if (layer_->mask.data != nullptr) {
        load_any(row.mask, layer_->mask, layer_->mask_dtype, 1, y);
      }
    }
    return row;
  }

  // Returns 1 for each pixel within the layer, and otherwise 0.
  [[nodiscard]] __device__ __forceinline__ static Quad<1> inside(const Fetched& row) {
    Quad<1> quad;
#pragma unroll
    for (int i = 0; i < kPatchWidth; ++i) {
      quad.of[0][i] = scaled_byte(row.inside, i, 1);
    }
    return quad;
  }

  // Returns the weights times a power of two, or times 0. They are 0 outside the layer.
  [[nodiscard]] __device__ __forceinline__ Quad<1> weights(const Fetched& row,
                                                           const Quad<1>& factors = {
                                                               {{1, 1, 1, 1}}}) const {
    Quad<1> quad;
#pragma unroll
    for (int i = 0; i < kPatchWidth; ++i) {
      if constexpr (kByteMasks) {
        quad.of[0][i] =
            scaled_byte(row.mask.word(0) & row.inside * 255, i, factors.of[0][i]) * mask_scale_;
      } else {
        quad.of[0][i] = zero_unless((row.inside >> 8 * i & 1) != 0,
                                    weight_of(row.mask.of[0][i], mask_scale_) * factors.of[0][i]);
      }
    }
    return quad;
  }

  // Returns the colours times a power of two, or times 0. Outside the box they are arbitrary.
  [[nodiscard]] __device__ __forceinline__ static Quad<kColors> colors(const Fetched& row,
                                                                       const Quad<1>& factors = {
                                                                           {{1, 1, 1, 1}}}) {
    Quad<kColors> quad;
#pragma unroll
    for (int i = 0; i < kPatchWidth * kColors; ++i) {
      const float factor = factors.of[0][i / kColors];
      float& color = quad.of[i % kColors][i / kColors];
      if constexpr (kAreFinite) {
        color = scaled_byte(row.pixels.word(i / 4), i % 4, factor);
      } else {
        color = zero_unless(factor > 0, row.pixels.of[i % kColors][i / kColors] * factor);
      }
    }
    return quad;
  }

  // Prefetches the quad's bytes in a row of the canvas into L2.
  __device__ __forceinline__ void prefetch(int canvas_y) const {
    if (const int y = canvas_y - top_; kAreFinite && padded_rows_.contains(y)) {
      gpu::prefetch_l2(gpu::global_at<const u8>(pixels_.at(y)));
      if (kByteMasks && mask_.pitch_bytes != 0) {
        gpu::prefetch_l2(gpu::global_at<const u8>(mask_.at(y)));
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
        const auto sample = [&](int at) {
          return fminf(quad.of[at % kColors][at / kColors], pass.max_value);
        };
        words.of[i] = gpu::round_to_bytes(sample(4 * i), sample(4 * i + 1), sample(4 * i + 2),
                                          sample(4 * i + 3));
      }
      store_words(gpu::assume_global(pass.out.row(y) + x * kColors), words);
    } else {
      store_samples<u8>(pass, x, y, quad);
    }
  }

 private:
  static constexpr u32 kOnes = 0x01010101;

  // A lane's address in row 0, and a pitch that is 0 if there are no such rows.
  struct Column {
    size_t address;
    u32 pitch_bytes;

    [[nodiscard]] __device__ size_t at(u32 row) const {
      return address + size_t{row} * pitch_bytes;
    }
  };

  template <int kPlanes>
  __device__ __forceinline__ void load_any(Quad<kPlanes>& quad, const Rows& rows, DType dtype,
                                           int count, int y) const {
    with_device_sample_type(
        dtype, [&](auto sample) { load_samples<decltype(sample)>(quad, rows, count, x_, y); });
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

  const Layer* layer_;
  Column pixels_;
  Column mask_;
  Column marks_{};
  u32 inside_;
  int x_;  // This counts from the layer's left edge.
  int top_;
  RowRange padded_rows_;
  float mask_scale_;
};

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
  const int channels = pass.dtype == DType::uint8 ? pass.channels : 0;
  switch (pass.has_only_byte_masks ? channels : 0) {
    case 1:
      return visit(std::type_identity<ImageSource<1, true>>{});
    case 2:
      return visit(std::type_identity<ImageSource<2, true>>{});
    case 3:
      return visit(std::type_identity<ImageSource<3, true>>{});
    case 4:
      return visit(std::type_identity<ImageSource<4, true>>{});
    default:
      return channels == 3 ? visit(std::type_identity<ImageSource<3, false>>{})
                           : visit(std::type_identity<ImageSource<0, false>>{});
  }
}

// Returns visit(type_identity) for the source of the pass's fine level.
template <class Visit>
auto with_source(const Pass& pass, const Visit& visit) {
  if (pass.has_images()) {
    return with_image_source(pass, visit);
  }
  return pass.channels == 3 ? visit(std::type_identity<FloatSource<3>>{})
                            : visit(std::type_identity<FloatSource<0>>{});
}

}  // namespace pixrush::ops::blend
