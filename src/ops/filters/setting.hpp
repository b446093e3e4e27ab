// What both engines need to know of a convolution, beside its weights.
#pragma once

#include "core/samples.hpp"
#include "pixrush/filters.hpp"

namespace pixrush::ops::filters {

// The engines agree to the bit since they sum alike, with fused multiply-adds from zero: through
// the kernel in slices of so many rows, through a slice from the left, and down each of its
// columns. A separable kernel goes along the rows from the left, and then down. In a small square,
// a slice is one row.
constexpr int kSliceRows = 16;

struct Setting {
  int width;  // Of the kernel.
  int height;
  int channels;
  DType from;  // Between the two passes of wide integers, `int32` stands for unsigned words.
  DType to;
  Border border;
  float border_value;  // One that `from` can hold.
  float scale;
  float offset;
  u8 sample_bytes;  // Of `from`.
  bool is_separable;
  bool truncates;  // The result, which is not negative, loses its fraction.

  // How many more samples of a row are read than made.
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int reach() const { return (width - 1) * channels; }
};

constexpr bool is_small_square(const Setting& setting) {
  return setting.from == DType::float32 && setting.to == DType::float32 && !setting.is_separable &&
         setting.width == setting.height &&
         (setting.width == 3 || setting.width == 5 || setting.width == 7);
}

// Which of `count` rows or pixels stands at `index`, or -1 for the constant.
PIXRUSH_HOST_DEVICE int source_of(int index, int count, Border border) {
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
  const int rest = index % period;
  const int phase = rest < 0 ? rest + period : rest;
  return phase < count ? phase : mirror - phase;
}

// The same for the samples of a row of `width` pixels.
PIXRUSH_HOST_DEVICE int source_sample(int sample, int width, const Setting& setting) {
  const int channels = setting.channels;
  if (static_cast<u32>(sample) < static_cast<u32>(width * channels)) {
    return sample;
  }
  const int pixel = (sample < 0 ? sample - channels + 1 : sample) / channels;
  const int source = source_of(pixel, width, setting.border);
  return source < 0 ? -1 : (source - pixel) * channels + sample;
}

// `Value` is what samples, weights and a row's sums are held in: `float`, or `u32` for the wide
// integers of a Gaussian on 16 bits, whose weights sum to 2^16 each way.
template <class Value>
using SumOf = std::conditional_t<std::is_same_v<Value, float>, float, u64>;

template <class Value, class Sample>
PIXRUSH_HOST_DEVICE Value value_of(Sample sample) {
  if constexpr (std::is_same_v<Value, float>) {
    return to_float(sample);
  } else {
    return sample;
  }
}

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
