// Converts a pixel to sRGB by curves and a matrix, in integers. The host and the device share this
// header, so both give the same samples.
#pragma once

#include "core/base.hpp"

namespace pixrush::icc {

struct Rgb {
  u32 channel[3];
};

// A profile's curves, which make its samples linear, and the matrix from there to linear sRGB.
template <class Linear, int kPoints>
struct alignas(16) MatrixProfile {
  Linear curves[3][kPoints];
  int matrix[3][3];
};

// The tables for samples of 8 bits, which have the precision of those in Little CMS.
struct ByteTables {
  static constexpr int kLinearBits = 14;
  static constexpr int kMatrixBits = 14;
  static constexpr int kCurveIntervals = 255;
  using Profile = MatrixProfile<u16, kCurveIntervals + 1>;
  using Sum = int;

  // The sRGB sample of each linear value.
  struct alignas(16) Encoding {
    u8 samples[(1 << kLinearBits) + 1];
  };

  PIXRUSH_HOST_DEVICE explicit ByteTables(int /*bits*/) {}

  [[nodiscard]] PIXRUSH_HOST_DEVICE static int linearize(const u16* curve, u32 sample) {
    return curve[sample & kCurveIntervals];
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE static u32 encode(const Encoding& encoding, u32 linear) {
    return encoding.samples[linear];
  }
};

// The tables for any other depth, which are interpolated. Each has one point beyond its end.
struct FineTables {
  static constexpr int kLinearBits = 24;
  static constexpr int kMatrixBits = 26;
  static constexpr int kCurveIntervals = 2048;
  using Profile = MatrixProfile<int, kCurveIntervals + 2>;
  using Sum = i64;

  // The curve of sRGB bends most near black, so each octave of linear values has equally many
  // points. The points have kLinearBits too.
  static constexpr int kOctaveBits = 7;
  struct alignas(16) Encoding {
    int points[((kLinearBits - kOctaveBits + 1) << kOctaveBits) + 2];
  };

  PIXRUSH_HOST_DEVICE explicit FineTables(int bits)
      : largest_((1U << bits) - 1), step_(divide_up(u64{kCurveIntervals} << 32, largest_)) {}

  [[nodiscard]] PIXRUSH_HOST_DEVICE int linearize(const int* curve, u32 sample) const {
    const u64 position = (sample < largest_ ? sample : largest_) * step_;
    return interpolate(curve + (position >> 32), static_cast<u32>(position) >> 16, 16);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 encode(const Encoding& encoding, u32 linear) const {
    const u32 rounded_up = linear | 1U << kOctaveBits;
#ifdef __CUDA_ARCH__
    const int shift = 31 - kOctaveBits - __clz(static_cast<int>(rounded_up));
#else
    const int shift = 31 - kOctaveBits - __builtin_clz(rounded_up);
#endif
    const u64 encoded = interpolate(&encoding.points[(shift << kOctaveBits) + (linear >> shift)],
                                    linear & ((1U << shift) - 1), shift);
    return static_cast<u32>((encoded * largest_ + (1U << (kLinearBits - 1))) >> kLinearBits);
  }

 private:
  PIXRUSH_HOST_DEVICE static int interpolate(const int* points, u32 fraction, int fraction_bits) {
    const i64 rise = i64{points[1] - points[0]} * static_cast<int>(fraction);
    return points[0] + static_cast<int>(rise >> fraction_bits);
  }

  u32 largest_;
  u64 step_;  // The intervals of a curve from one sample to the next, times 2 to the 32.
};

// Converts the pixels of one image. The tables must outlive it.
template <class Tables>
class Converter {
 public:
  PIXRUSH_HOST_DEVICE Converter(const typename Tables::Profile& profile,
                                const typename Tables::Encoding& encoding, int bits, bool is_bgr)
      : tables_(bits), profile_(&profile), encoding_(&encoding), first_(is_bgr ? 2 : 0) {
    for (int row = 0; row < 3; ++row) {
      for (int c = 0; c < 3; ++c) {
        matrix_[row][c] = is_bgr ? profile.matrix[2 - row][2 - c] : profile.matrix[row][c];
      }
    }
  }

  // Converts the first sample if `kColors` is 1, for which the profile must be grey.
  template <int kColors>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Rgb convert(const Rgb& pixel) const {
    const int first = tables_.linearize(profile_->curves[first_], pixel.channel[0]);
    if constexpr (kColors == 1) {
      return {{tables_.encode(*encoding_, first)}};
    } else {
      using Sum = typename Tables::Sum;
      const int green = tables_.linearize(profile_->curves[1], pixel.channel[1]);
      const int last = tables_.linearize(profile_->curves[2 - first_], pixel.channel[2]);
      Rgb converted{};
      for (int c = 0; c < 3; ++c) {
        const Sum sum = Sum{matrix_[c][0]} * first + Sum{matrix_[c][1]} * green +
                        Sum{matrix_[c][2]} * last + (1 << (Tables::kMatrixBits - 1));
        const int linear = static_cast<int>(sum >> Tables::kMatrixBits);
        converted.channel[c] =
            tables_.encode(*encoding_, clamp_to(linear, 1 << Tables::kLinearBits));
      }
      return converted;
    }
  }

  // Converts a pixel in memory, whose samples are `stride_bytes` apart.
  template <class Sample, int kColors>
  PIXRUSH_HOST_DEVICE void convert_at(u8* pixel, std::ptrdiff_t stride_bytes) const {
    Rgb color{};
    for (int c = 0; c < kColors; ++c) {
      color.channel[c] = *reinterpret_cast<const Sample*>(pixel + c * stride_bytes);
    }
    color = convert<kColors>(color);
    for (int c = 0; c < kColors; ++c) {
      *reinterpret_cast<Sample*>(pixel + c * stride_bytes) = static_cast<Sample>(color.channel[c]);
    }
  }

 private:
  Tables tables_;
  const typename Tables::Profile* profile_;
  const typename Tables::Encoding* encoding_;
  int first_;  // The curve of a pixel's first sample.
  int matrix_[3][3]{};
};

}  // namespace pixrush::icc
