// The parameters of a convolution other than its weights. Both engines use them.
#pragma once

#include "ops/samples.hpp"
#include "pixrush/filters.hpp"

namespace pixrush::ops::filters {

// The engines agree to the bit since they sum in the same order, with fused multiply-adds from
// zero. The order goes through the kernel in slices of this many rows, through each slice from the
// left, and down each column of the slice. A separable kernel is summed horizontally from the left,
// and then vertically. If is_small_square(), a slice is one row.
constexpr int kSliceRows = 16;

// Returns the fewest rows that a CPU thread gets. Only a separable kernel repeats much work in the
// rows that two bands share.
constexpr int min_band_rows(int kernel_height, bool is_separable) {
  return is_separable ? 2 * kernel_height : 8;
}

struct FilterParams {
  int width;  // The size of the kernel.
  int height;
  int channels;
  DType from;  // Between the two passes of `wide_integers`, `int32` stands for u32.
  DType to;
  Border border;
  float border_value;  // The border constant, rounded to a value of type `from`.
  float scale;
  float offset;
  u8 sample_bytes;  // The size of an input sample.
  bool is_separable;
  bool truncates;  // Whether the result, which is then not negative, is truncated, not rounded.

  // Returns how many more samples of a row are read than written, on both sides together.
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int halo() const { return (width - 1) * channels; }
};

constexpr bool is_small_square(const FilterParams& params) {
  return params.from == DType::float32 && params.to == DType::float32 && !params.is_separable &&
         params.width == params.height &&
         (params.width == 3 || params.width == 5 || params.width == 7);
}

// Maps an index to one of `count` rows or pixels, as OpenCV's borderInterpolate does. Returns -1
// for the border constant.
PIXRUSH_HOST_DEVICE int border_index(int index, int count, Border border) {
  if (static_cast<u32>(index) < static_cast<u32>(count)) {
    return index;
  }
  if (border == Border::constant) {
    return -1;
  }
  if (border == Border::replicate || count == 1) {
    return clamp_to(index, count - 1);
  }
  const int mirror = 2 * count - (border == Border::reflect ? 1 : 2);
  const int period = border == Border::wrap ? count : mirror + mirror % 2;
  const int remainder = index % period;
  const int phase = remainder < 0 ? remainder + period : remainder;
  return phase < count ? phase : mirror - phase;
}

// Maps the index of a sample in a row of `width` pixels, as border_index() maps a pixel's.
PIXRUSH_HOST_DEVICE int border_sample_index(int sample, int width, const FilterParams& params) {
  const int channels = params.channels;
  if (static_cast<u32>(sample) < static_cast<u32>(width * channels)) {
    return sample;
  }
  const int pixel = (sample < 0 ? sample - channels + 1 : sample) / channels;
  const int source = border_index(pixel, width, params.border);
  return source < 0 ? -1 : (source - pixel) * channels + sample;
}

// `Value` is the type of samples, weights and horizontal sums. It is `float`, or `u32` for the
// `wide_integers` of a Gaussian on 16 bits, whose weights sum to 2^16 along each axis.
template <class Value>
using SumOf = std::conditional_t<std::is_same_v<Value, float>, float, u64>;

template <class Value, class Sum>
PIXRUSH_HOST_DEVICE Sum multiply_add(Value weight, Value value, Sum sum) {
  if constexpr (std::is_same_v<Value, float>) {
    return __builtin_fmaf(weight, value, sum);
  } else {
    return static_cast<Sum>(weight) * value + sum;
  }
}

template <class Sample>
PIXRUSH_HOST_DEVICE Sample narrowed(u64 sum) {
  return static_cast<Sample>(sizeof(Sample) == sizeof(u32) ? sum : (sum + (1U << 31)) >> 32);
}

}  // namespace pixrush::ops::filters
