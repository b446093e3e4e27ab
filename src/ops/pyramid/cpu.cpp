// Rows are filtered as runs of samples, whatever their channels, and only then thinned or
// interleaved as whole pixels. So every loop is vectorised.
#include "ops/pyramid/cpu.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace pixrush::ops::pyramid {
namespace {

// Calls visit(integral_constant) for the size of a pixel.
template <class Visit>
void with_pixel_bytes(size_t bytes, const Visit& visit) {
  [&]<size_t... kSizes>(std::index_sequence<kSizes...>) {
    ((bytes == kSizes ? visit(std::integral_constant<size_t, kSizes>{}) : void()), ...);
  }(std::index_sequence<1, 2, 3, 4, 6, 8, 12, 16>{});
}

// Pixels of 3, 6 or 12 bytes move as the next power of two, whose excess the next one overwrites.
constexpr size_t kSlackBytes = 64;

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

// Rows to work in.
class Buffers {
 public:
  Buffers(const Host& host, size_t count, size_t row_bytes)
      : pitch_bytes_(round_up(row_bytes, kSlackBytes) + 2 * kSlackBytes),
        memory_(host.scratch(count * pitch_bytes_)) {}

  // It has room for two pixels before it, and after it.
  template <class Value = u8>
  [[nodiscard]] Value* row(size_t index) const {
    return reinterpret_cast<Value*>(memory_.get() + index * pitch_bytes_ + kSlackBytes);
  }

 private:
  size_t pitch_bytes_;
  gpu::Block memory_;
};

// Sums of bytes fit in 16 bits, of which a vector holds twice as many.
template <class Sample>
using DownSum = std::conditional_t<std::is_same_v<Sample, u8>, u16, Sum<Sample>>;
template <class In, class Out>
using UpSum = std::conditional_t<std::is_same_v<In, u8>, i16, Sum<In, Out>>;

template <class Sample, class Value>
PIXRUSH_VECTORIZED void weigh_rows(std::array<const Sample*, 5> rows, Value* __restrict sums,
                                   size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](size_t row) { return value_of<Value>(rows[row][i]); };
    sums[i] = weigh_five(at(0), at(1), at(2), at(3), at(4));
  }
}

template <class Sample, class Value>
PIXRUSH_VECTORIZED void weigh_along(const Value* sums, size_t channels, Sample* __restrict out,
                                    size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](size_t tap) { return sums[i + tap * channels]; };
    const Value mean = scaled_down<kDownBits>(weigh_five(at(0), at(1), at(2), at(3), at(4)));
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
  using Value = DownSum<Sample>;
  const Rows in = step.in.at(memory);
  const Rows out = step.out.at(memory);
  const size_t channels = step.channels;
  const size_t samples = channels * in.width;
  const Buffers buffers(host, 2, samples * sizeof(Value));
  auto* sums = buffers.row<Value>(0);
  for (int y = band.top; y < band.bottom; ++y) {
    const auto row = [&](int tap) {
      return in.row<const Sample>(reflected(2 * y + tap, in.height));
    };
    weigh_rows<Sample>({row(-2), row(-1), row(0), row(1), row(2)}, sums, samples);
    for (const int x : {-2, -1, in.width, in.width + 1}) {
      copy_pixel(sums, step.channels, reflected(x, in.width), x);
    }
    weigh_along(sums - 2 * channels, channels, buffers.row<Sample>(1), samples);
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
PIXRUSH_VECTORIZED void weigh_phases(const Value* in, size_t channels, Value* __restrict even,
                                     Value* __restrict odd, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    even[i] = weigh_three(in[i], in[i + channels], in[i + 2 * channels]);
    odd[i] = weigh_two(in[i + channels], in[i + 2 * channels]);
  }
}

// Enlarges row `y` across. It works in the first three buffers.
template <class In, class Value>
void widen_row(const Rows& in, int y, size_t channels, const Buffers& buffers, Value* wide) {
  const size_t samples = channels * in.width;
  auto* values = buffers.row<Value>(0);
  convert_row(in.row<const In>(lopsided(y, in.height)), values, samples);
  for (const int x : {-1, in.width}) {
    copy_pixel(values, channels, lopsided(x, in.width), x);
  }
  weigh_phases(values - channels, channels, buffers.row<Value>(1), buffers.row<Value>(2), samples);
  with_pixel_bytes(channels * sizeof(Value), [&](auto bytes) {
    interleave_pixels<bytes.value>(buffers.row(1), buffers.row(2), reinterpret_cast<u8*>(wide),
                                   in.width);
  });
}

// The first of `wide` is null for a row between two.
template <class Out, class Value>
PIXRUSH_VECTORIZED void finish_row(std::array<const Value*, 3> wide, const Value* base,
                                   bool subtracts, Out* __restrict out, size_t count) {
  const auto [a, b, c] = wide;
  if (a == nullptr) {
    for (size_t i = 0; i < count; ++i) {
      out[i] = sample_of<Out>(combined(subtracts, base[i], weigh_two(b[i], c[i])));
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      out[i] = sample_of<Out>(combined(subtracts, base[i], weigh_three(a[i], b[i], c[i])));
    }
  }
}

template <class In, class Out>
void enlarge_band(const Step& step, u8* memory, const Band& band, const Host& host) {
  using Value = UpSum<In, Out>;
  const Rows in = step.in.at(memory);
  const Rows out = step.out.at(memory);
  const size_t channels = step.channels;
  const size_t samples = channels * out.width;
  const Buffers buffers(host, 7, (samples + channels) * sizeof(Value));
  auto* base = buffers.row<Value>(3);
  std::array<Value*, 3> wide{buffers.row<Value>(4), buffers.row<Value>(5), buffers.row<Value>(6)};
  std::fill_n(base, samples, 0);
  const auto take_in = [&](int y) {
    wide = {wide[1], wide[2], wide[0]};
    if (step.in.exists()) {
      widen_row<In>(in, y, channels, buffers, wide[2]);
    } else {
      std::fill_n(wide[2], samples, 0);
    }
  };
  take_in(band.top / 2 - 1);
  take_in(band.top / 2);
  for (int y = band.top; y < band.bottom; ++y) {
    if (y == band.top || y % 2 == 0) {
      take_in(y / 2 + 1);
    }
    if (step.base.exists()) {
      convert_row(step.base.at(memory).row<const In>(y), base, samples);
    }
    finish_row<Out, Value>({y % 2 == 0 ? wide[0] : nullptr, wide[1], wide[2]}, base, step.subtracts,
                           out.row<Out>(y), samples);
  }
}

}  // namespace

void take_step(const Step& step, const Variant& variant, u8* memory, const Band& band,
               const Host& host) {
  if (variant.is_up) {
    with_types_up(variant, [&](auto in, auto out) {
      enlarge_band<decltype(in), decltype(out)>(step, memory, band, host);
    });
  } else {
    with_sample_type(variant.from,
                     [&](auto sample) { reduce_band<decltype(sample)>(step, memory, band, host); });
  }
}

}  // namespace pixrush::ops::pyramid
