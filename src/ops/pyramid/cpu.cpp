// Rows are filtered as flat arrays of samples, whatever their channel count, and only then
// decimated or interleaved as whole pixels. This lets the compiler vectorise every loop.
#include <algorithm>
#include <array>
#include <bit>

#include "ops/pyramid/operators.hpp"

namespace pixrush::ops::pyramid {
namespace {

// Calls visit(integral_constant) for the size of a pixel.
template <class Visit>
void with_pixel_bytes(size_t bytes, const Visit& visit) {
  [&]<size_t... kSizes>(std::index_sequence<kSizes...>) {
    ((bytes == kSizes ? visit(std::integral_constant<size_t, kSizes>{}) : void()), ...);
  }(std::index_sequence<1, 2, 3, 4, 6, 8, 12, 16>{});
}

// Pixels of 3, 6 or 12 bytes are copied with the next power of two as their size. The following
// pixel overwrites the excess, and the padding takes that of the last pixel.
constexpr size_t kPaddingBytes = 64;

template <size_t kBytes>
PIXRUSH_VECTORIZED void keep_even_pixels(const u8* __restrict in, u8* __restrict out,
                                         size_t count) {
#pragma GCC unroll 4
  for (size_t x = 0; x + 1 < count; ++x) {
    std::memcpy(out + x * kBytes, in + 2 * x * kBytes, std::bit_ceil(kBytes));
  }
  std::memcpy(out + (count - 1) * kBytes, in + 2 * (count - 1) * kBytes, kBytes);
}

template <size_t kBytes>
PIXRUSH_VECTORIZED void interleave_pixels(const u8* __restrict even, const u8* __restrict odd,
                                          u8* __restrict out, size_t count) {
  for (size_t x = 0; x < count; ++x) {
    std::memcpy(out + 2 * x * kBytes, even + x * kBytes, std::bit_ceil(kBytes));
    std::memcpy(out + (2 * x + 1) * kBytes, odd + x * kBytes, std::bit_ceil(kBytes));
  }
}

// Scratch rows.
class RowBuffers {
 public:
  RowBuffers(const Host& host, size_t count, size_t row_bytes)
      : pitch_bytes_(round_up(row_bytes, kPaddingBytes) + 2 * kPaddingBytes),
        memory_(host.scratch(count * pitch_bytes_)) {}

  // Returns a row that has space for two border pixels on each side.
  template <class Value = u8>
  [[nodiscard]] Value* row(size_t index) const {
    return reinterpret_cast<Value*>(memory_.get() + index * pitch_bytes_ + kPaddingBytes);
  }

 private:
  size_t pitch_bytes_;
  gpu::Block memory_;
};

// Sums of bytes fit in 16 bits, and a vector holds twice as many of those as of ints.
template <class Sample>
using ReduceSum = std::conditional_t<std::is_same_v<Sample, u8>, u16, Sum<Sample>>;
template <class In, class Out>
using ExpandSum = std::conditional_t<std::is_same_v<In, u8>, i16, Sum<In, Out>>;

template <class Sample, class Value>
PIXRUSH_VECTORIZED void convolve_y(std::array<const Sample*, 5> rows, Value* __restrict sums,
                                   size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](size_t row) { return value_of<Value>(rows[row][i]); };
    sums[i] = binomial5(at(0), at(1), at(2), at(3), at(4));
  }
}

template <class Sample, class Value>
PIXRUSH_VECTORIZED void convolve_x(const Value* sums, size_t channels, Sample* __restrict out,
                                   size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](size_t tap) { return sums[i + tap * channels]; };
    const Value mean = descale<kReduceShift>(binomial5(at(0), at(1), at(2), at(3), at(4)));
    if constexpr (std::is_integral_v<Sample>) {
      out[i] = static_cast<Sample>(mean);
    } else {
      out[i] = from_float<Sample>(mean);
    }
  }
}

template <class Value>
void copy_pixel(Value* row, std::ptrdiff_t channels, int from, int to) {
  std::copy_n(row + from * channels, channels, row + to * channels);
}

template <class Sample>
void reduce_band(const Step& step, u8* memory, const Band& band, const Host& host) {
  using Value = ReduceSum<Sample>;
  const Rows in = step.in.resolve(memory);
  const Rows out = step.out.resolve(memory);
  const size_t channels = step.channels;
  const size_t samples = channels * in.width;
  const RowBuffers buffers(host, 2, samples * sizeof(Value));
  auto* sums = buffers.row<Value>(0);
  for (int y = band.top; y < band.bottom; ++y) {
    const auto row = [&](int tap) {
      return in.row<const Sample>(reflect101(2 * y + tap, in.height));
    };
    convolve_y<Sample>({row(-2), row(-1), row(0), row(1), row(2)}, sums, samples);
    for (const int x : {-2, -1, in.width, in.width + 1}) {
      copy_pixel(sums, step.channels, reflect101(x, in.width), x);
    }
    convolve_x(sums - 2 * channels, channels, buffers.row<Sample>(1), samples);
    with_pixel_bytes(channels * sizeof(Sample), [&](auto bytes) {
      keep_even_pixels<bytes.value>(buffers.row(1), out.row(y), out.width);
    });
  }
}

template <class In, class Value>
PIXRUSH_VECTORIZED void convert_row(const In* __restrict in, Value* __restrict out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = value_of<Value>(in[i]);
  }
}

template <class Value>
PIXRUSH_VECTORIZED void convolve_phases(const Value* in, size_t channels, Value* __restrict even,
                                        Value* __restrict odd, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    even[i] = expand_even(in[i], in[i + channels], in[i + 2 * channels]);
    odd[i] = expand_odd(in[i + channels], in[i + 2 * channels]);
  }
}

// Expands row `y` horizontally. The first three buffers serve as scratch rows.
template <class In, class Value>
void expand_row_x(const Rows& in, int y, size_t channels, const RowBuffers& buffers, Value* wide) {
  const size_t samples = channels * in.width;
  auto* values = buffers.row<Value>(0);
  convert_row(in.row<const In>(expand_border(y, in.height)), values, samples);
  for (const int x : {-1, in.width}) {
    copy_pixel(values, channels, expand_border(x, in.width), x);
  }
  convolve_phases(values - channels, channels, buffers.row<Value>(1), buffers.row<Value>(2),
                  samples);
  with_pixel_bytes(channels * sizeof(Value), [&](auto bytes) {
    interleave_pixels<bytes.value>(buffers.row(1), buffers.row(2), reinterpret_cast<u8*>(wide),
                                   in.width);
  });
}

// Expands vertically, and combines the result with `base`. `wide[0]` is null for an odd output row.
template <class Out, class Value>
PIXRUSH_VECTORIZED void expand_row_y(std::array<const Value*, 3> wide, const Value* base,
                                     bool subtracts, Out* __restrict out, size_t count) {
  const auto [a, b, c] = wide;
  if (a == nullptr) {
    for (size_t i = 0; i < count; ++i) {
      out[i] = sample_of<Out>(combine_with_base(subtracts, base[i], expand_odd(b[i], c[i])));
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      out[i] = sample_of<Out>(combine_with_base(subtracts, base[i], expand_even(a[i], b[i], c[i])));
    }
  }
}

template <class In, class Out>
void expand_band(const Step& step, u8* memory, const Band& band, const Host& host) {
  using Value = ExpandSum<In, Out>;
  const Rows in = step.in.resolve(memory);
  const Rows out = step.out.resolve(memory);
  const size_t channels = step.channels;
  const size_t samples = channels * out.width;
  const RowBuffers buffers(host, 7, (samples + channels) * sizeof(Value));
  auto* base = buffers.row<Value>(3);
  std::array<Value*, 3> wide{buffers.row<Value>(4), buffers.row<Value>(5), buffers.row<Value>(6)};
  std::fill_n(base, samples, 0);
  const auto push_row = [&](int y) {
    wide = {wide[1], wide[2], wide[0]};
    if (step.in.exists()) {
      expand_row_x<In>(in, y, channels, buffers, wide[2]);
    } else {
      std::fill_n(wide[2], samples, 0);
    }
  };
  push_row(band.top / 2 - 1);
  push_row(band.top / 2);
  for (int y = band.top; y < band.bottom; ++y) {
    if (y == band.top || y % 2 == 0) {
      push_row(y / 2 + 1);
    }
    if (step.base.exists()) {
      convert_row(step.base.resolve(memory).row<const In>(y), base, samples);
    }
    expand_row_y<Out, Value>({y % 2 == 0 ? wide[0] : nullptr, wide[1], wide[2]}, base,
                             step.subtracts, out.row<Out>(y), samples);
  }
}

}  // namespace

void run_step_on_cpu(const Step& step, const Variant& variant, u8* memory, const Band& band,
                     const Host& host) {
  if (variant.is_up) {
    with_expand_types(variant, [&](auto in, auto out) {
      expand_band<decltype(in), decltype(out)>(step, memory, band, host);
    });
  } else {
    with_sample_type(variant.from,
                     [&](auto sample) { reduce_band<decltype(sample)>(step, memory, band, host); });
  }
}

}  // namespace pixrush::ops::pyramid
