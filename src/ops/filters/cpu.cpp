// A band is filtered in vertical strips, each from the top. A ring buffer holds the rows that the
// kernel covers: their samples, or for a separable kernel their horizontal sums.
#include <algorithm>

#include "ops/filters/filter.hpp"

namespace pixrush::ops::filters {
namespace {

// This many sums stay in registers during the loop over the taps.
constexpr int kBlockSamples = 64;
// A ring buffer of this size stays in the L1 cache. A narrower strip would only add overhead.
constexpr int kRingSamples = 7 << 10;
constexpr int kMinStripSamples = 8 * kBlockSamples;
constexpr int kCacheLineBytes = 64;

template <class Value>
struct Tap {
  const Value* values;
  Value weight;
  int row;
  int column;  // The horizontal offset in samples.
};

// `count` is rounded up to whole blocks. GCC keeps the sums in registers only if every loop over
// them is unrolled.
template <class Value, class Sum>
PIXRUSH_VECTORIZED void sum_taps(std::span<const Tap<Value>> taps, Sum* __restrict out, int count) {
  for (std::ptrdiff_t x = 0; x < count; x += kBlockSamples) {
    Sum sums[kBlockSamples];
#pragma GCC unroll kBlockSamples
    for (int i = 0; i < kBlockSamples; ++i) {
      sums[i] = 0;
    }
    for (const Tap<Value>& tap : taps) {
      const Value* values = tap.values + x;
      const Value weight = tap.weight;
#pragma GCC unroll kBlockSamples
      for (int i = 0; i < kBlockSamples; ++i) {
        sums[i] = multiply_add(weight, values[i], sums[i]);
      }
    }
#pragma GCC unroll kBlockSamples
    for (int i = 0; i < kBlockSamples; ++i) {
      out[x + i] = sums[i];
    }
  }
}

template <class Sample, class Value>
PIXRUSH_VECTORIZED void to_values(const u8* bytes, Value* __restrict values, int count) {
  const auto* samples = reinterpret_cast<const Sample*>(bytes);
  for (int i = 0; i < count; ++i) {
    values[i] = value_of<Value>(samples[i]);
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void store_rounded(const float* sums, u8* __restrict bytes, int count,
                                      const FilterParams* params) {
  const float scale = params->scale;
  const float offset = params->offset;
  auto* samples = reinterpret_cast<Sample*>(bytes);
  for (int i = 0; i < count; ++i) {
    samples[i] = from_float<Sample>(multiply_add(sums[i], scale, offset));
  }
}

PIXRUSH_VECTORIZED void store_truncated(const float* sums, u8* __restrict bytes, int count,
                                        const FilterParams* params) {
  const float scale = params->scale;
  const float offset = params->offset;
  for (int i = 0; i < count; ++i) {
    bytes[i] = static_cast<u8>(static_cast<int>(multiply_add(sums[i], scale, offset)));
  }
}

PIXRUSH_VECTORIZED void store_narrowed(const u64* sums, u8* __restrict bytes, int count,
                                       const FilterParams* /*params*/) {
  for (int i = 0; i < count; ++i) {
    reinterpret_cast<u16*>(bytes)[i] = narrowed<u16>(sums[i]);
  }
}

// Returns the taps in summation order. On integer samples, zero weights are dropped.
template <class Value>
std::vector<Tap<Value>> taps_of(std::span<const float> weights, int width,
                                const FilterParams& params) {
  const auto height = static_cast<int>(weights.size() / width);
  std::vector<Tap<Value>> taps;
  taps.reserve(weights.size());
  const int slice_rows = is_small_square(params) ? 1 : kSliceRows;
  for (int top = 0; top < height; top += slice_rows) {
    for (int x = 0; x < width; ++x) {
      for (int y = top; y < std::min(top + slice_rows, height); ++y) {
        if (const float weight = weights[y * width + x]; weight != 0 || is_floating(params.from)) {
          taps.push_back({nullptr, static_cast<Value>(weight), y, x * params.channels});
        }
      }
    }
  }
  return taps;
}

template <class Value>
class StripFilter {
 public:
  StripFilter(const FilterSpec& spec, const Rows& in, const Rows& out, const Host& host)
      : params_(spec.params),
        in_(in),
        out_(out),
        host_(&host),
        halo_(params_.halo()),
        strip_samples_(strip_samples()),
        line_samples_(round_up(strip_samples_ + halo_, kCacheLineBytes / sizeof(Value))),
        ring_pitch_(params_.is_separable ? strip_samples_ : line_samples_) {
    if (params_.is_separable) {
      horizontal_taps_ = taps_of<Value>(spec.horizontal(), params_.width, params_);
      taps_ = taps_of<Value>(spec.vertical(), 1, params_);
    } else {
      taps_ = taps_of<Value>(spec.weights, params_.width, params_);
    }
    const size_t values = line_samples_ + params_.height * ring_pitch_;
    memory_ = host.scratch(strip_samples_ * sizeof(Sum) + values * sizeof(Value));
    sums_ = reinterpret_cast<Sum*>(memory_.get());
    line_ = reinterpret_cast<Value*>(sums_ + strip_samples_);
    ring_ = line_ + line_samples_;
    // The last block reads past the samples, and stray subnormals there would be slow.
    std::fill_n(line_, values, 0);
    for (Tap<Value>& tap : horizontal_taps_) {
      tap.values = line_ + tap.column;
    }
    choose_conversions();
  }

  void run(const Band& band) {
    const int samples = in_.width * params_.channels;
    for (int left = 0; left < samples; left += strip_samples_) {
      run_strip(band, left, std::min(strip_samples_, samples - left));
    }
  }

 private:
  using Sum = SumOf<Value>;

  [[nodiscard]] int strip_samples() const {
    const int samples = in_.width * params_.channels;
    const int max_samples = std::max(kRingSamples / (params_.height + 2), kMinStripSamples);
    return round_up(divide_up(samples, divide_up(samples, max_samples)), kBlockSamples);
  }

  // The functions are wrapped in lambdas, since GCC 12 mistakes the address of a function with
  // target clones for the address of a local.
  void choose_conversions() {
    if constexpr (std::is_same_v<Value, u32>) {
      to_values_ = [](auto... args) { to_values<u16, u32>(args...); };
      store_ = [](auto... args) { store_narrowed(args...); };
    } else {
      with_sample_type(params_.from, [&]<class Sample>(Sample) {
        to_values_ = [](auto... args) { to_values<Sample, float>(args...); };
      });
      with_sample_type(params_.to, [&]<class Sample>(Sample) {
        store_ = [](auto... args) { store_rounded<Sample>(args...); };
      });
      if (params_.truncates) {
        store_ = [](auto... args) { store_truncated(args...); };
      }
    }
  }

  void run_strip(const Band& band, int left, int count) {
    constexpr size_t kManyTaps = 1000;
    const int height = params_.height;
    const size_t out_bytes = size_of(params_.to);
    int slot = 0;
    for (int y = band.top - height + 1; y < band.bottom; ++y) {
      Value* const newest = ring_ + slot * ring_pitch_;
      slot = slot + 1 < height ? slot + 1 : 0;
      read_row(params_.is_separable ? line_ : newest, left - params_.width / 2 * params_.channels,
               y + height - 1 - height / 2, count + halo_);
      if (params_.is_separable) {
        sum_taps<Value>(horizontal_taps_, newest, count);
      }
      if (horizontal_taps_.size() + taps_.size() > kManyTaps) {
        host_->check_cancelled();
      }
      if (y < band.top) {
        continue;
      }
      for (Tap<Value>& tap : taps_) {
        const int row = slot + tap.row;
        tap.values = ring_ + (row < height ? row : row - height) * ring_pitch_ + tap.column;
      }
      if (y + 1 < band.bottom) {
        prefetch(out_.row(y + 1) + left * out_bytes, count * out_bytes);
      }
      sum_taps<Value>(taps_, sums_, count);
      store_(sums_, out_.row(y) + left * out_bytes, count, &params_);
    }
  }

  // A strip's rows are too short for the hardware prefetcher to predict the next row.
  static void prefetch(const u8* first, size_t bytes) {
    for (size_t at = 0; at < bytes; at += kCacheLineBytes) {
      __builtin_prefetch(first + at, 0, 2);
    }
  }

  void read_row(Value* values, int left, int y, int count) const {
    const auto border_value = static_cast<Value>(params_.border_value);
    const int source = border_index(y, in_.height, params_.border);
    if (source < 0) {
      std::fill_n(values, count, border_value);
      return;
    }
    const size_t bytes = size_of(params_.from);
    const u8* row = in_.row(source);
    const int first = std::max(-left, 0);
    const int end = std::min(in_.width * params_.channels - left, count);
    to_values_(row + (left + first) * bytes, values + first, end - first);
    if (source + 1 < in_.height) {
      prefetch(in_.row(source + 1) + (left + first) * bytes, (end - first) * bytes);
    }
    for (int i = first > 0 ? 0 : end; i < count; i = i + 1 == first ? end : i + 1) {
      const int x = border_sample_index(left + i, in_.width, params_);
      if (x < 0) {
        values[i] = border_value;
      } else if (x - left >= first && x - left < end) {
        values[i] = values[x - left];
      } else {
        to_values_(row + x * bytes, values + i, 1);
      }
    }
  }

  FilterParams params_;
  Rows in_;
  Rows out_;
  const Host* host_;
  int halo_;
  int strip_samples_;
  size_t line_samples_;
  size_t ring_pitch_;
  std::vector<Tap<Value>> horizontal_taps_;
  std::vector<Tap<Value>> taps_;
  gpu::Block memory_;
  Sum* sums_ = nullptr;
  Value* line_ = nullptr;
  Value* ring_ = nullptr;
  void (*to_values_)(const u8*, Value*, int) = nullptr;
  void (*store_)(const Sum*, u8*, int, const FilterParams*) = nullptr;
};

}  // namespace

void filter_band(const FilterSpec& spec, const Rows& in, const Rows& out, const Band& band,
                 const Host& host) {
  if (spec.arithmetic == Arithmetic::wide_integers) {
    StripFilter<u32>(spec, in, out, host).run(band);
  } else {
    StripFilter<float>(spec, in, out, host).run(band);
  }
}

}  // namespace pixrush::ops::filters
