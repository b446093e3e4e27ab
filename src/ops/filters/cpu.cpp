// A band is worked through in strips, each from the top. The rows that the kernel covers lie in a
// ring: as values, or for a separable kernel as their sums across.
#include "ops/filters/cpu.hpp"

#include <algorithm>

namespace pixrush::ops::filters {
namespace {

// So many sums stay in registers, while all weights go by.
constexpr int kBlockSamples = 64;
// A ring of this size stays in the first cache. A narrower strip would only add to the overheads.
constexpr int kRingSamples = 7 << 10;
constexpr int kMinStripSamples = 8 * kBlockSamples;
constexpr int kLineBytes = 64;

template <class Value>
struct Tap {
  const Value* values;
  Value weight;
  int row;
  int column;  // In samples.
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
PIXRUSH_VECTORIZED void widen(const u8* bytes, Value* __restrict values, int count) {
  const auto* samples = reinterpret_cast<const Sample*>(bytes);
  for (int i = 0; i < count; ++i) {
    values[i] = value_of<Value>(samples[i]);
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void finish(const float* sums, u8* __restrict bytes, int count,
                               const Setting* setting) {
  const float scale = setting->scale;
  const float offset = setting->offset;
  auto* samples = reinterpret_cast<Sample*>(bytes);
  for (int i = 0; i < count; ++i) {
    samples[i] = from_float<Sample>(multiply_add(sums[i], scale, offset));
  }
}

PIXRUSH_VECTORIZED void truncate(const float* sums, u8* __restrict bytes, int count,
                                 const Setting* setting) {
  const float scale = setting->scale;
  const float offset = setting->offset;
  for (int i = 0; i < count; ++i) {
    bytes[i] = static_cast<u8>(static_cast<int>(multiply_add(sums[i], scale, offset)));
  }
}

PIXRUSH_VECTORIZED void narrow(const u64* sums, u8* __restrict bytes, int count,
                               const Setting* /*setting*/) {
  for (int i = 0; i < count; ++i) {
    reinterpret_cast<u16*>(bytes)[i] = narrowed<u16>(sums[i]);
  }
}

// In the order of the sum. A weight of zero adds nothing to a sum of integers.
template <class Value>
std::vector<Tap<Value>> taps_of(std::span<const float> weights, int width, const Setting& setting) {
  const auto height = static_cast<int>(weights.size() / width);
  std::vector<Tap<Value>> taps;
  taps.reserve(weights.size());
  const int slice_rows = is_small_square(setting) ? 1 : kSliceRows;
  for (int top = 0; top < height; top += slice_rows) {
    for (int x = 0; x < width; ++x) {
      for (int y = top; y < std::min(top + slice_rows, height); ++y) {
        if (const float weight = weights[y * width + x]; weight != 0 || is_floating(setting.from)) {
          taps.push_back({nullptr, static_cast<Value>(weight), y, x * setting.channels});
        }
      }
    }
  }
  return taps;
}

template <class Value>
class Strips {
 public:
  Strips(const Recipe& recipe, const Rows& in, const Rows& out, const Host& host)
      : setting_(recipe.setting),
        in_(in),
        out_(out),
        host_(&host),
        reach_(setting_.reach()),
        strip_samples_(strip_samples()),
        line_samples_(round_up(strip_samples_ + reach_, kLineBytes / sizeof(Value))),
        ring_pitch_(setting_.is_separable ? strip_samples_ : line_samples_) {
    if (setting_.is_separable) {
      across_ = taps_of<Value>(recipe.across(), setting_.width, setting_);
      taps_ = taps_of<Value>(recipe.down(), 1, setting_);
    } else {
      taps_ = taps_of<Value>(recipe.weights, setting_.width, setting_);
    }
    const size_t values = line_samples_ + setting_.height * ring_pitch_;
    memory_ = host.scratch(strip_samples_ * sizeof(Sum) + values * sizeof(Value));
    sums_ = reinterpret_cast<Sum*>(memory_.get());
    line_ = reinterpret_cast<Value*>(sums_ + strip_samples_);
    ring_ = line_ + line_samples_;
    std::fill_n(line_, values, 0);  // A last block reads past the samples, and subnormals are slow.
    for (Tap<Value>& tap : across_) {
      tap.values = line_ + tap.column;
    }
    choose_conversions();
  }

  void run(const Band& band) {
    const int samples = in_.width * setting_.channels;
    for (int left = 0; left < samples; left += strip_samples_) {
      run_strip(band, left, std::min(strip_samples_, samples - left));
    }
  }

 private:
  using Sum = SumOf<Value>;

  [[nodiscard]] int strip_samples() const {
    const int samples = in_.width * setting_.channels;
    const int most = std::max(kRingSamples / (setting_.height + 2), kMinStripSamples);
    return round_up(divide_up(samples, divide_up(samples, most)), kBlockSamples);
  }

  // Through lambdas, since GCC 12 takes the address of a function with clones for a local's.
  void choose_conversions() {
    if constexpr (std::is_same_v<Value, u32>) {
      widen_ = [](auto... all) { widen<u16, u32>(all...); };
      finish_ = [](auto... all) { narrow(all...); };
    } else {
      with_sample_type(setting_.from, [&]<class Sample>(Sample) {
        widen_ = [](auto... all) { widen<Sample, float>(all...); };
      });
      with_sample_type(setting_.to, [&]<class Sample>(Sample) {
        finish_ = [](auto... all) { finish<Sample>(all...); };
      });
      if (setting_.truncates) {
        finish_ = [](auto... all) { truncate(all...); };
      }
    }
  }

  void run_strip(const Band& band, int left, int count) {
    constexpr size_t kManyTaps = 1000;
    const int height = setting_.height;
    const size_t out_bytes = size_of(setting_.to);
    int slot = 0;
    for (int y = band.top - height + 1; y < band.bottom; ++y) {
      Value* const newest = ring_ + slot * ring_pitch_;
      slot = slot + 1 < height ? slot + 1 : 0;
      read_row(setting_.is_separable ? line_ : newest,
               left - setting_.width / 2 * setting_.channels, y + height - 1 - height / 2,
               count + reach_);
      if (setting_.is_separable) {
        sum_taps<Value>(across_, newest, count);
      }
      if (across_.size() + taps_.size() > kManyTaps) {
        host_->check_interruption();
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
      finish_(sums_, out_.row(y) + left * out_bytes, count, &setting_);
    }
  }

  // A strip's rows are too short for the processor to see the next one coming.
  static void prefetch(const u8* first, size_t bytes) {
    for (size_t at = 0; at < bytes; at += kLineBytes) {
      __builtin_prefetch(first + at, 0, 2);
    }
  }

  void read_row(Value* values, int left, int y, int count) const {
    const auto outside = static_cast<Value>(setting_.border_value);
    const int source = source_of(y, in_.height, setting_.border);
    if (source < 0) {
      std::fill_n(values, count, outside);
      return;
    }
    const size_t bytes = size_of(setting_.from);
    const u8* row = in_.row(source);
    const int first = std::max(-left, 0);
    const int end = std::min(in_.width * setting_.channels - left, count);
    widen_(row + (left + first) * bytes, values + first, end - first);
    if (source + 1 < in_.height) {
      prefetch(in_.row(source + 1) + (left + first) * bytes, (end - first) * bytes);
    }
    for (int i = first > 0 ? 0 : end; i < count; i = i + 1 == first ? end : i + 1) {
      const int x = source_sample(left + i, in_.width, setting_);
      if (x < 0) {
        values[i] = outside;
      } else if (x - left >= first && x - left < end) {
        values[i] = values[x - left];
      } else {
        widen_(row + x * bytes, values + i, 1);
      }
    }
  }

  Setting setting_;
  Rows in_;
  Rows out_;
  const Host* host_;
  int reach_;
  int strip_samples_;
  size_t line_samples_;
  size_t ring_pitch_;
  std::vector<Tap<Value>> across_;
  std::vector<Tap<Value>> taps_;
  gpu::Block memory_;
  Sum* sums_ = nullptr;
  Value* line_ = nullptr;
  Value* ring_ = nullptr;
  void (*widen_)(const u8*, Value*, int) = nullptr;
  void (*finish_)(const Sum*, u8*, int, const Setting*) = nullptr;
};

}  // namespace

void filter_band(const Recipe& recipe, const Rows& in, const Rows& out, const Band& band,
                 const Host& host) {
  if (recipe.arithmetic == Arithmetic::wide_integers) {
    Strips<u32>(recipe, in, out, host).run(band);
  } else {
    Strips<float>(recipe, in, out, host).run(band);
  }
}

}  // namespace pixrush::ops::filters
