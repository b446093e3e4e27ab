// From one mode to another, pixel by pixel. For host and device.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/rows.hpp"
#include "pixel/convert.hpp"
#include "pixel/planes.hpp"
#include "pixel/ycbcr.hpp"

namespace pixrush::ops::color {

// Unsigned samples are converted exactly, and the others as floats.
template <class Sample>
using Value = std::conditional_t<std::is_unsigned_v<Sample>, u32, float>;

template <class Sample>
struct Color {
  Value<Sample> channel[4];
};

template <class Sample>
PIXRUSH_HOST_DEVICE Value<Sample> value_of(Sample sample) {
  if constexpr (std::is_unsigned_v<Sample>) {
    return sample;
  } else {
    return to_float(sample);
  }
}

template <class Sample>
PIXRUSH_HOST_DEVICE Sample sample_of(Value<Sample> value) {
  if constexpr (std::is_unsigned_v<Sample>) {
    return static_cast<Sample>(value);
  } else {
    return from_float<Sample>(value);
  }
}

// Between interleaved pixels, so `ycbcr` has three channels. Neither is `luma` or `nv12`.
struct Modes {
  Mode from;
  Mode to;
  u32 opaque;  // Also the largest sample, where they are unsigned.
};

PIXRUSH_HOST_DEVICE constexpr int channels_in(Mode mode) {
  return mode == Mode::ycbcr ? 3 : pixel::channels_of(mode);
}

PIXRUSH_HOST_DEVICE u32 gray_of(const u32* rgb) { return pixel::gray_of(rgb[0], rgb[1], rgb[2]); }
PIXRUSH_HOST_DEVICE float gray_of(const float* rgb) {
  return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
}

// 16-bit samples overflow an int on the way.
template <class Sample>
using Sum = std::conditional_t<sizeof(Sample) == 1, int, std::int64_t>;

template <class Sample>
PIXRUSH_HOST_DEVICE Color<Sample> from_ycbcr(const u32* in, u32 opaque) {
  const auto largest = static_cast<int>(opaque);
  const Sum<Sample> center = (largest + 1) / 2;
  const pixel::Primaries rgb = pixel::to_primaries<Sum<Sample>>(
      (static_cast<Sum<Sample>>(in[0]) << 16) + pixel::kColorHalf,
      static_cast<Sum<Sample>>(in[2]) - center, pixel::cr_weights(),
      static_cast<Sum<Sample>>(in[1]) - center, pixel::cb_weights());
  return {{static_cast<u32>(clamp_to(rgb.first, largest)),
           static_cast<u32>(clamp_to(rgb.green, largest)),
           static_cast<u32>(clamp_to(rgb.third, largest)), opaque}};
}

template <class Sample>
PIXRUSH_HOST_DEVICE u32 chroma_of(const u32* rgb, pixel::PrimaryWeights weights, u32 opaque) {
  using Wide = Sum<Sample>;
  // Just under a half, so that the largest sample is not passed.
  const Wide base = (static_cast<Wide>((opaque + 1) / 2) << 16) + pixel::kColorHalf - 1;
  return static_cast<u32>((base + static_cast<Wide>(rgb[0]) * weights.red +
                           static_cast<Wide>(rgb[1]) * weights.green +
                           static_cast<Wide>(rgb[2]) * weights.blue) >>
                          16);
}

template <class Sample>
PIXRUSH_HOST_DEVICE Color<Sample> to_rgba(const Color<Sample>& color, const Modes& modes) {
  const Value<Sample>* in = color.channel;
  const auto opaque = static_cast<Value<Sample>>(modes.opaque);
  if constexpr (std::is_unsigned_v<Sample>) {
    if (modes.from == Mode::ycbcr) {
      return from_ycbcr<Sample>(in, opaque);
    }
    if (modes.from == Mode::cmyk) {
      return {{pixel::light_of(in[0], in[3], opaque), pixel::light_of(in[1], in[3], opaque),
               pixel::light_of(in[2], in[3], opaque), opaque}};
    }
  }
  switch (modes.from) {
    case Mode::gray:
      return {{in[0], in[0], in[0], opaque}};
    case Mode::gray_alpha:
      return {{in[0], in[0], in[0], in[1]}};
    case Mode::bgr:
      return {{in[2], in[1], in[0], opaque}};
    case Mode::rgb:
      return {{in[0], in[1], in[2], opaque}};
    default:
      return color;
  }
}

template <class Sample>
PIXRUSH_HOST_DEVICE Color<Sample> converted(const Color<Sample>& color, const Modes& modes) {
  if (modes.from == modes.to) {
    return color;
  }
  const Color<Sample> rgba = to_rgba(color, modes);
  const Value<Sample>* in = rgba.channel;
  const auto opaque = static_cast<Value<Sample>>(modes.opaque);
  const bool is_gray = modes.from == Mode::gray || modes.from == Mode::gray_alpha;
  if constexpr (std::is_unsigned_v<Sample>) {
    if (modes.to == Mode::ycbcr) {
      return {{gray_of(in), chroma_of<Sample>(in, pixel::cb_from_primaries(), opaque),
               chroma_of<Sample>(in, pixel::cr_from_primaries(), opaque)}};
    }
  }
  switch (modes.to) {
    case Mode::gray:
    case Mode::gray_alpha:
      return {{is_gray || modes.from == Mode::ycbcr ? color.channel[0] : gray_of(in), in[3]}};
    case Mode::bgr:
      return {{in[2], in[1], in[0]}};
    case Mode::cmyk:  // As in Pillow, grey is all black ink, and colour has none.
      return is_gray ? Color<Sample>{{opaque, opaque, opaque, in[0]}}
                     : Color<Sample>{{in[0], in[1], in[2], opaque}};
    default:
      return rgba;
  }
}

// One image's work.
struct Conversion {
  Rows in;  // Both have the picture's size.
  Rows out;
  Modes modes;
  bool to_nv12;
  int components;  // 0 unless the input is a buffer of planes.
  pixel::Plane planes[3];
  PlaneScale scales[3];

  // Each sample serves all the pixels that it covers.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE const Sample* in_plane(int component, int x, int y) const {
    const pixel::Plane& plane = planes[component];
    return reinterpret_cast<const Sample*>(in.data + plane.offset_bytes +
                                           shrunk(y, scales[component].down) * plane.pitch_bytes +
                                           shrunk(x, scales[component].across) * plane.step_bytes);
  }
  // Chroma that is absent is neutral.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Sample plane_sample(int component, int x, int y) const {
    return component < components ? *in_plane<Sample>(component, x, y)
                                  : static_cast<Sample>((modes.opaque + 1) / 2);
  }

 private:
  PIXRUSH_HOST_DEVICE static int shrunk(int place, int scale) {
    return scale == 3 ? place / 3 : place >> scale / 2;
  }
};

using Conversions = gpu::BatchParams<Conversion>;

// A thread takes four pixels in a row, and for `nv12` those below them too.
constexpr u32 kThreads = 256;
constexpr int kThreadPixels = 4;

PIXRUSH_HOST_DEVICE size_t threads_of(const Conversion& job) {
  return size_t{divide_up<u32>(job.in.width, kThreadPixels)} *
         divide_up<u32>(job.in.height, job.to_nv12 ? 2 : 1);
}

PIXRUSH_NEEDS_CUDA(void convert(const Conversions& all, DType dtype, gpu::Workspace workspace,
                                Stream stream));

}  // namespace pixrush::ops::color
