// The conversion of a pixel from one mode to another. The host and the device share this.
#pragma once

#include "ops/rows.hpp"
#include "ops/samples.hpp"
#include "pixel/convert.hpp"
#include "pixel/planes.hpp"
#include "pixel/ycbcr.hpp"

namespace pixrush::ops::color {

// Unsigned samples are converted with exact integers, and all other samples as floats.
template <class Sample>
using Value = std::conditional_t<std::is_unsigned_v<Sample>, u32, float>;

template <class Sample>
struct Color {
  Value<Sample> channel[4];
};

template <class Sample>
PIXRUSH_HOST_DEVICE Sample sample_of(Value<Sample> value) {
  if constexpr (std::is_unsigned_v<Sample>) {
    return static_cast<Sample>(value);
  } else {
    return from_float<Sample>(value);
  }
}

// The modes of interleaved pixels, so `ycbcr` has three channels. Neither is `luma` or `nv12`.
struct Modes {
  Mode from;
  Mode to;
  u32 opaque;  // For unsigned samples, this is also the maximum value.
};

PIXRUSH_HOST_DEVICE constexpr int channels_in(Mode mode) {
  return mode == Mode::ycbcr ? 3 : pixel::channels_of(mode);
}

PIXRUSH_HOST_DEVICE u32 gray_of(const u32* rgb) { return pixel::gray_of(rgb[0], rgb[1], rgb[2]); }
PIXRUSH_HOST_DEVICE float gray_of(const float* rgb) {
  return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
}

// With 16-bit samples, the intermediate sums overflow an int.
template <class Sample>
using Sum = std::conditional_t<sizeof(Sample) == 1, int, std::int64_t>;

template <class Sample>
PIXRUSH_HOST_DEVICE Color<Sample> from_ycbcr(const u32* in, u32 opaque) {
  const auto max_value = static_cast<int>(opaque);
  const Sum<Sample> center = (max_value + 1) / 2;
  const pixel::Primaries rgb = pixel::to_primaries<Sum<Sample>>(
      (static_cast<Sum<Sample>>(in[0]) << 16) + pixel::kColorHalf,
      static_cast<Sum<Sample>>(in[2]) - center, pixel::cr_weights(),
      static_cast<Sum<Sample>>(in[1]) - center, pixel::cb_weights());
  return {{static_cast<u32>(clamp_to(rgb.first, max_value)),
           static_cast<u32>(clamp_to(rgb.green, max_value)),
           static_cast<u32>(clamp_to(rgb.third, max_value)), opaque}};
}

template <class Sample>
PIXRUSH_HOST_DEVICE u32 chroma_of(const u32* rgb, pixel::PrimaryWeights weights, u32 opaque) {
  using Wide = Sum<Sample>;
  // The rounding term is just under a half, so that the result cannot exceed the maximum sample.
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
      return {{pixel::primary_from_inks(in[0], in[3], opaque),
               pixel::primary_from_inks(in[1], in[3], opaque),
               pixel::primary_from_inks(in[2], in[3], opaque), opaque}};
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

// The conversion of one image.
struct Conversion {
  Rows in;  // Both `in` and `out` have the image's size in pixels, not the size of a planar buffer.
  Rows out;
  Modes modes;
  bool to_nv12;
  int components;  // The number of input planes, or 0 if the input is interleaved.
  pixel::Plane planes[3];
  PlaneScale scales[3];

  // Returns the sample that covers pixel (x, y), so chroma is upsampled by replication.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE const Sample* in_plane(int component, int x, int y) const {
    const pixel::Plane& plane = planes[component];
    return reinterpret_cast<const Sample*>(
        in.data + plane.offset_bytes + subsampled(y, scales[component].down) * plane.pitch_bytes +
        subsampled(x, scales[component].across) * plane.step_bytes);
  }
  // A missing chroma plane reads as neutral.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Sample plane_sample(int component, int x, int y) const {
    return component < components ? *in_plane<Sample>(component, x, y)
                                  : static_cast<Sample>((modes.opaque + 1) / 2);
  }

  PIXRUSH_HOST_DEVICE static int subsampled(int position, int scale) {
    return scale == 3 ? position / 3 : position >> scale / 2;
  }
};

// Converts rows [top, bottom) on the CPU. For `nv12`, it converts the row pairs that begin there.
void convert_rows(const Conversion& job, DType dtype, int top, int bottom);

}  // namespace pixrush::ops::color
