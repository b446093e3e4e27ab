// The pixels of a warp. The host and the device share this.
//
// The double arithmetic follows Pillow's operation for operation, since another order would round
// differently.
#pragma once

#include "ops/running_sum.hpp"
#include "ops/samples.hpp"
#include "ops/warp/job.hpp"

namespace pixrush::ops::warp {

struct Point {
  double x;
  double y;
};

// Gives the image's point for each pixel of a row of the result in turn.
class RowWalk {
 public:
  PIXRUSH_HOST_DEVICE RowWalk(const Spec& spec, int x, int y) : spec_(&spec), x_(x), y_(y) {
    if (const double* m = spec.matrix; spec.mapping == Mapping::running_sum) {
      sum_ = {add_repeatedly(add_repeatedly(m[2], m[1], y), m[0], x),
              add_repeatedly(add_repeatedly(m[5], m[4], y), m[3], x)};
    }
  }

  PIXRUSH_HOST_DEVICE Point next() {
    const double* m = spec_->matrix;
    const double x = x_;
    x_ += 1;
    if (spec_->mapping == Mapping::running_sum) {
      const Point point = sum_;
      sum_ = {point.x + m[0], point.y + m[3]};
      return point;
    }
    const double across = x + 0.5;
    const double down = y_ + 0.5;
    const Point point{m[0] * across + m[1] * down + m[2], m[3] * across + m[4] * down + m[5]};
    if (spec_->mapping == Mapping::affine) {
      return point;
    }
    const double denominator = m[6] * across + m[7] * down + 1;
    return denominator == 0 ? Point{-1, -1} : Point{point.x / denominator, point.y / denominator};
  }

 private:
  const Spec* spec_;
  double x_;
  double y_;
  Point sum_{};
};

// On the GPU these two are several times as fast as conversions. One unit in the last place of
// 2^52 is 1.
PIXRUSH_HOST_DEVICE double double_of(u32 integer) {
#ifdef __CUDA_ARCH__
  return __hiloint2double(0x43300000, static_cast<int>(integer)) - 0x1p52;
#else
  return static_cast<int>(integer);
#endif
}

// The value must fit an int.
PIXRUSH_HOST_DEVICE int floor_of(double value) {
#ifdef __CUDA_ARCH__
  return __double2loint(__dadd_rd(value, 0x1.8p52));
#else
  const auto truncated = static_cast<int>(value);
  return truncated - (value < truncated ? 1 : 0);
#endif
}

PIXRUSH_HOST_DEVICE double interpolate(const double (&taps)[2], double fraction) {
  return taps[0] + (taps[1] - taps[0]) * fraction;
}

// The cubic of Pillow's transforms has a = -1, unlike that of its resize.
PIXRUSH_HOST_DEVICE double interpolate(const double (&taps)[4], double fraction) {
  const double linear = taps[2] - taps[0];
  const double square = 2 * (taps[0] - taps[1]) + taps[2] - taps[3];
  const double cube = taps[1] - taps[0] - taps[2] + taps[3];
  return taps[1] + fraction * (linear + fraction * (square + fraction * cube));
}

// The bits of each channel's sample.
template <int kChannels>
struct Pixel {
  u32 of[kChannels];
};

// How 8-bit samples are mixed, which is as in Pillow.
template <int kChannels>
struct ByteSamples {
  static constexpr int kCount = kChannels;

  [[nodiscard]] PIXRUSH_HOST_DEVICE static Pixel<kCount> load(const Spec& /*spec*/,
                                                              const ImageRef& ref, const u8* at) {
    Pixel<kCount> pixel;
    for (int c = 0; c < kCount; ++c) {
      pixel.of[c] = *ref.in_channel(at, c);
    }
    return pixel;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE static double value(const Spec& spec,
                                                        const Pixel<kCount>& pixel, int c) {
    const bool is_weighted = kCount % 2 == 0 && c < kCount - 1 && spec.premultiplies;
    return double_of(is_weighted ? premultiplied(pixel.of[c], pixel.of[kCount - 1]) : pixel.of[c]);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE static Pixel<kCount> round(const Spec& spec,
                                                               const double (&values)[kCount]) {
    Pixel<kCount> pixel;
    for (int c = 0; c < kCount; ++c) {
      pixel.of[c] = clamp_to(floor_of(values[c]), 255);
    }
    for (int c = 0; kCount % 2 == 0 && c < kCount - 1 && spec.premultiplies; ++c) {
      pixel.of[c] = unpremultiplied(pixel.of[c], pixel.of[kCount - 1]);
    }
    return pixel;
  }
};

// How all other samples are mixed. The last channel is repeated up to the fourth, so that alpha is
// always there.
struct AnySamples {
  static constexpr int kCount = 4;

  [[nodiscard]] PIXRUSH_HOST_DEVICE static Pixel<kCount> load(const Spec& spec, const ImageRef& ref,
                                                              const u8* at) {
    Pixel<kCount> pixel;
    for (int c = 0; c < kCount; ++c) {
      pixel.of[c] =
          load_sample(ref.in_channel(at, clamp_to(c, spec.channels - 1)), spec.sample_bytes);
    }
    return pixel;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE static double value(const Spec& spec,
                                                        const Pixel<kCount>& pixel, int c) {
    const double sample = float_of_bits(pixel.of[c], spec.dtype);
    return spec.premultiplies && c < spec.channels - 1
               ? sample * float_of_bits(pixel.of[kCount - 1], spec.dtype)
               : sample;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE static Pixel<kCount> round(const Spec& spec,
                                                               const double (&values)[kCount]) {
    Pixel<kCount> pixel;
    for (int c = 0; c < kCount; ++c) {
      auto value = static_cast<float>(values[c]);
      if (spec.premultiplies && c < spec.channels - 1) {
        value = unpremultiplied(value, static_cast<float>(values[kCount - 1]));
      }
      pixel.of[c] = bits_of_float(value > spec.max_value ? spec.max_value : value, spec.dtype);
    }
    return pixel;
  }
};

// Reads runs of a row's pixels. The pixels beyond the row's ends repeat those at the ends.
template <class Samples>
struct TapReader {
  const Spec* spec;
  const ImageRef* ref;
  Rows rows;

  template <int kTaps>
  PIXRUSH_HOST_DEVICE void read(int x, int y, Pixel<Samples::kCount> (&taps)[kTaps]) const {
    for (int i = 0; i < kTaps; ++i) {
      const size_t column = kTaps == 1 ? x : clamp_to(x + i, rows.width - 1);
      taps[i] = Samples::load(*spec, *ref, rows.row(y) + column * ref->pixel_stride_bytes);
    }
  }
};

// Returns the result's pixel that shows a point. kTaps is the filter's width: 1, 2 or 4.
template <class Samples, int kTaps, class Reader>
PIXRUSH_HOST_DEVICE Pixel<Samples::kCount> sample(const Spec& spec, const Reader& reader,
                                                  Point point) {
  constexpr int kCount = Samples::kCount;
  Pixel<kCount> taps[kTaps];
  const bool is_inside = point.x >= 0 && point.x < reader.rows.width && point.y >= 0 &&
                         point.y < reader.rows.height;  // A NaN is not.
  if (!is_inside) {
    for (int c = 0; c < kCount; ++c) {
      taps[0].of[c] = spec.fill[c];
    }
    return taps[0];
  }
  if constexpr (kTaps == 1) {
    reader.read(floor_of(point.x), floor_of(point.y), taps);
    return taps[0];
  } else {
    const Point centred{point.x - 0.5, point.y - 0.5};
    const int x = floor_of(centred.x);
    const int y = floor_of(centred.y);
    const Point fraction{centred.x - x, centred.y - y};
    constexpr int kBefore = kTaps / 2 - 1;
    double columns[kCount][kTaps];
    for (int row = 0; row < kTaps; ++row) {
      reader.read(x - kBefore, clamp_to(y - kBefore + row, reader.rows.height - 1), taps);
      for (int c = 0; c < kCount; ++c) {
        double values[kTaps];
        for (int i = 0; i < kTaps; ++i) {
          values[i] = Samples::value(spec, taps[i], c);
        }
        columns[c][row] = interpolate(values, fraction.x);
      }
    }
    double values[kCount];
    for (int c = 0; c < kCount; ++c) {
      values[c] = interpolate(columns[c], fraction.y);
    }
    return Samples::round(spec, values);
  }
}

// Makes the pixels from `x` up to `end` of a row, and stores them sample by sample.
template <class Samples, int kTaps>
PIXRUSH_HOST_DEVICE void warp_run(const WarpJob& job, const Rows& in, const Rows& out, int x,
                                  int end, int y) {
  const TapReader<Samples> reader{&job.spec, &job.in, in};
  constexpr bool kIsAny = std::is_same_v<Samples, AnySamples>;
  for (RowWalk walk(job.spec, x, y); x < end; ++x) {
    const auto pixel = sample<Samples, kTaps>(job.spec, reader, walk.next());
    u8* at = out.row(y) + static_cast<size_t>(x) * job.out.pixel_stride_bytes;
    for (int c = 0; c < Samples::kCount; ++c) {
      if (!kIsAny || c < job.spec.channels) {
        store_sample(job.out.in_channel(at, c), pixel.of[c], kIsAny ? job.spec.sample_bytes : 1);
      }
    }
  }
}

// Calls visit(samples, integral_constant of the taps).
template <class Visit>
void with_variant(Variant variant, const Visit& visit) {
  const auto with_taps = [&](auto samples) {
    if (variant.taps == 1) {
      visit(samples, std::integral_constant<int, 1>{});
    } else if (variant.taps == 2) {
      visit(samples, std::integral_constant<int, 2>{});
    } else {
      visit(samples, std::integral_constant<int, 4>{});
    }
  };
  if (variant.byte_channels == 0) {
    with_taps(AnySamples{});
  } else {
    with_channels(variant.byte_channels,
                  [&](auto channels) { with_taps(ByteSamples<decltype(channels)::value>{}); });
  }
}

}  // namespace pixrush::ops::warp
