// The vertical pass is a weighted sum of whole rows. The horizontal pass becomes such a sum too, on
// a transposed strip of rows. Rows stream through both passes, so that the intermediate image stays
// in the cache.
#include "ops/resize/cpu.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ops/resize/upscalers.hpp"
#include "ops/resize/vectors.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::resize {
namespace {

template <class T>
struct HostCoeffs {
  std::vector<Taps> taps;
  std::vector<WeightFor<T>> weights;
  size_t max_taps = 0;
  std::optional<std::conditional_t<std::is_integral_v<T>, ByteUpscaler, FloatUpscaler>> upscaler;

  [[nodiscard]] const WeightFor<T>* weights_of(size_t output) const {
    return &weights[output * max_taps];
  }
};

template <class T>
PIXRUSH_VECTORIZED void compute_axis_coeffs(Axis axis, int first, int end, HostCoeffs<T>& table,
                                            double* raw) {
  for (int output = first; output < end; ++output) {
    WeightFor<T>* weights = &table.weights[output * table.max_taps];
    const Taps taps = table.taps[output] = axis.taps(output);
    double sum = 0;
    for (int tap = 0; tap < taps.count; ++tap) {
      sum += raw[tap] = axis.raw_weight(output, taps.first + tap);
    }
    for (int tap = 0; tap < taps.count; ++tap) {
      weights[tap] = normalized_weight<WeightFor<T>>(raw[tap], sum);
    }
  }
}

bool upscales_gray(const ResizeSpec& spec) {
  return spec.channels == 1 && spec.horizontal.scale < 1 && spec.horizontal.max_taps() > 1 &&
         (!spec.is_bytes() || ByteUpscaler::supports(spec.horizontal));
}

template <class T>
class HostCoeffsCache {
 public:
  void add(const ResizeSpec& spec) {
    tables_.try_emplace(spec.vertical);
    HostCoeffs<T>& horizontal = tables_[spec.horizontal];
    if (upscales_gray(spec)) {
      upscaled_.insert(&horizontal);
    }
  }
  void compute(const Host& host) {
    constexpr int kChunkOutputs = 256;
    struct Chunk {
      const Axis* axis;
      HostCoeffs<T>* table;
      int first;
    };
    std::vector<Chunk> chunks;
    for (auto& [axis, table] : tables_) {
      table.max_taps = axis.max_taps();
      table.taps.resize(axis.count);
      table.weights.resize(table.max_taps * axis.count);
      for (int first = 0; first < axis.count; first += kChunkOutputs) {
        chunks.push_back({&axis, &table, first});
      }
    }
    host.for_each(chunks.size(), [&](size_t i) {
      const auto [axis, table, first] = chunks[i];
      std::vector<double> raw(table->max_taps);
      compute_axis_coeffs(*axis, first, first + std::min(kChunkOutputs, axis->count - first),
                          *table, raw.data());
    });
    for (HostCoeffs<T>* table : upscaled_) {
      table->upscaler.emplace(table->taps, table->weights.data(), table->max_taps);
    }
  }
  const HostCoeffs<T>& operator[](const Axis& axis) const { return tables_.at(axis); }

 private:
  std::map<Axis, HostCoeffs<T>, AxisOrder> tables_;
  std::set<HostCoeffs<T>*> upscaled_;
};

// A strip has one row for each element of a vector. If too few rows remain, the last is repeated.
template <class T>
using Strip = std::array<T*, kVectorLength<T>>;

// Transposes samples [first, first + count) of the rows, into one vector for each column.
template <class T>
PIXRUSH_VECTORIZED void transpose_in(Strip<T> rows, size_t first, size_t count, T* transposed) {
  constexpr size_t kSide = kBlockSide<T>;
  for (size_t i = 0; count < kSide && i < count * kVectorLength<T>; ++i) {
    transposed[i] = rows[i % kVectorLength<T>][first + i / kVectorLength<T>];
  }
  for (size_t top = 0; count >= kSide && top < kVectorLength<T>; top += kSide) {
    for (size_t next = 0; next < count; next += kSide) {
      const size_t x = std::min(next, count - kSide);
      transpose_block<T>([&](size_t i) { return rows[top + i] + first + x; },
                         [&](size_t i) { return transposed + (x + i) * kVectorLength<T> + top; });
    }
  }
}

template <class T>
PIXRUSH_VECTORIZED void transpose_out(const T* transposed, Strip<T> rows, size_t first,
                                      size_t count) {
  constexpr size_t kSide = kBlockSide<T>;
  for (size_t i = 0; count < kSide && i < count * kVectorLength<T>; ++i) {
    rows[i % kVectorLength<T>][first + i / kVectorLength<T>] = transposed[i];
  }
  for (size_t top = 0; count >= kSide && top < kVectorLength<T>; top += kSide) {
    for (size_t next = 0; next < count; next += kSide) {
      const size_t x = std::min(next, count - kSide);
      transpose_block<T>([&](size_t i) { return transposed + (x + i) * kVectorLength<T> + top; },
                         [&](size_t i) { return rows[top + i] + first + x; });
    }
  }
}

// Computes output pixels [first, end) of a transposed strip. `in` starts at their first tap.
template <class T>
PIXRUSH_VECTORIZED void resample_transposed(const HostCoeffs<T>& table, size_t first, size_t end,
                                            size_t channels, const T* in, T* out) {
  const size_t step = channels * kVectorLength<T>;
  const int origin = table.taps[first].first;
  with_resampler<T>([=, &table](const auto& resample) {
    T* to = out;
    for (size_t output = first; output < end; ++output) {
      const Taps taps = table.taps[output];
      const WeightFor<T>* weights = table.weights_of(output);
      const T* from = in + (taps.first - origin) * step;
      if (table.max_taps == 1) {
        to = std::copy_n(from, step, to);
        continue;
      }
      with_constant_taps(weights, taps.count, [&](const WeightFor<T>* tap_weights, auto tap_count) {
        for (size_t c = 0; c < channels; ++c, from += kVectorLength<T>, to += kVectorLength<T>) {
          resample([&](int tap) { return from + tap * step; }, tap_weights, tap_count, to);
        }
      });
    }
  });
}

template <class T>
PIXRUSH_VECTORIZED void resample_rows(const T* const* rows, const WeightFor<T>* weights, int taps,
                                      size_t count, T* out) {
  if (count < kVectorLength<T>) {
    std::array<T, kVectorLength<T>> padded{};
    const auto row_at = [&](int tap) {
      return std::copy_n(rows[tap], count, padded.data()) - count;
    };
    resample_vector(row_at, weights, taps, padded.data());
    std::copy_n(padded.data(), count, out);
    return;
  }
  with_resampler<T>([=](const auto& resample) {
    with_constant_taps(weights, taps, [&](const WeightFor<T>* tap_weights, auto tap_count) {
      for (size_t next = 0; next < count; next += kVectorLength<T>) {
        const size_t x = std::min(next, count - kVectorLength<T>);
        resample([&](int tap) { return rows[tap] + x; }, tap_weights, tap_count, out + x);
      }
    });
  });
}

template <class T, size_t kChannels, bool kUnpremultiply>
PIXRUSH_VECTORIZED void apply_alpha(T* pixels, size_t count) {
  using Value = std::conditional_t<std::is_integral_v<T>, u32, float>;
  for (size_t x = 0; x < count; ++x, pixels += kChannels) {
    const Value alpha = pixels[kChannels - 1];
    for (size_t c = 0; c < kChannels - 1; ++c) {
      const Value color = pixels[c];
      pixels[c] = kUnpremultiply ? unpremultiplied(color, alpha) : premultiplied(color, alpha);
    }
    pixels[kChannels - 1] = alpha;  // Stores with gaps are not vectorised.
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void to_floats(const Sample* __restrict in, float* __restrict out,
                                  size_t count) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = to_float(in[i]);
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void from_floats(const float* __restrict in, Sample* __restrict out,
                                    size_t count, float max_value) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = from_float<Sample>(in[i] > max_value ? max_value : in[i]);
  }
}

// Resamples a band of one image.
template <class T>
class Resampler {
 public:
  Resampler(const ResizeSpec& spec, const HostCoeffsCache<T>& tables, const Rows& source,
            const Host& host)
      : spec_(&spec),
        horizontal_(&tables[spec.horizontal]),
        vertical_(&tables[spec.vertical]),
        source_(source),
        host_(&host),
        channels_(spec.channels),
        horizontal_first_(!is_identity(spec.horizontal) && !spec.vertical_first),
        horizontal_last_(!is_identity(spec.horizontal) && spec.vertical_first),
        converts_(size_of(spec.dtype) != sizeof(T)),
        preprocesses_(converts_ || spec.premultiplies),
        in_samples_(channels_ * source.width),
        out_samples_(channels_ * spec.horizontal.count),
        vertical_samples_(horizontal_first_ ? out_samples_ : in_samples_),
        ring_rows_(std::min<size_t>(vertical_->max_taps + kRows, source.height)),
        chunk_outputs_(static_cast<size_t>(
            std::max(kChunkSamples / spec.horizontal.filter_scale / channels_, 8.0))),
        tap_rows_(vertical_->max_taps) {
    const size_t chunk_pixels =
        std::min<size_t>(static_cast<size_t>(chunk_outputs_ * spec.horizontal.filter_scale) +
                             horizontal_->max_taps + 1,
                         source.width);
    const size_t in_rows = std::min<size_t>(kRows, std::max(source.height, spec.vertical.count));
    const std::array buffers = {
        std::pair(&ring_, horizontal_first_ || preprocesses_ ? ring_rows_ * vertical_samples_ : 0),
        std::pair(&horizontal_in_, horizontal_last_ || preprocesses_ ? in_rows * in_samples_ : 0),
        std::pair(&unconverted_,
                  converts_ ? std::min<size_t>(kRows, spec.vertical.count) * out_samples_ : 0),
        std::pair(&transposed_in_, chunk_pixels * channels_ * kRows),
        std::pair(&transposed_out_, chunk_outputs_ * channels_ * kRows)};
    size_t samples = 0;
    for (const auto& [buffer, count] : buffers) {
      samples += round_up(count, kRows);
    }
    memory_ = host.scratch(samples * sizeof(T));
    auto* next = reinterpret_cast<T*>(memory_.get());
    for (const auto& [buffer, count] : buffers) {
      *buffer = std::exchange(next, next + round_up(count, kRows));
    }
  }

  // Fills `out` with the rows of the resized image from `top` on.
  void run(int top, const Rows& out) {
    const Taps last = vertical_->taps[top + out.height - 1];
    end_row_ = last.first + last.count;
    for (int done = 0, rows = 0; done < out.height; done += rows) {
      host_->check_cancelled();
      rows = std::min<int>(kRows, out.height - done);
      const Strip<T> results = strip_of(rows, [&](int i) {
        return converts_ ? unconverted_ + i * out_samples_ : out.row<T>(done + i);
      });
      const Strip<T> vertical_out = horizontal_last_ ? horizontal_in_strip(rows) : results;
      for (int i = 0; i < rows; ++i) {
        resample_vertical(top + done + i, vertical_out[i]);
      }
      if (horizontal_last_) {
        resample_horizontal(vertical_out, results);
      }
      for (int i = 0; i < rows; ++i) {
        finish_row(results[i], out.row(done + i));
      }
    }
  }

 private:
  static constexpr size_t kRows = kVectorLength<T>;
  // A strip is transposed in chunks of this many samples, which stay in the L1 and L2 caches.
  static constexpr double kChunkSamples = 768;

  template <class RowAt>
  static Strip<T> strip_of(int rows, const RowAt& row_at) {
    Strip<T> strip;
    for (size_t i = 0; i < kRows; ++i) {
      strip[i] = row_at(std::min(static_cast<int>(i), rows - 1));
    }
    return strip;
  }
  [[nodiscard]] Strip<T> horizontal_in_strip(int rows) const {
    return strip_of(rows, [&](int i) { return horizontal_in_ + i * in_samples_; });
  }
  [[nodiscard]] T* ring_row(size_t y) const { return ring_ + y % ring_rows_ * vertical_samples_; }

  template <bool kUnpremultiply>
  void apply_alpha_to_row(T* row, size_t pixels) const {
    if (spec_->premultiplies) {
      (channels_ == 2 ? apply_alpha<T, 2, kUnpremultiply>
                      : apply_alpha<T, 4, kUnpremultiply>)(row, pixels);
    }
  }

  void load_row(int y, T* row) const {
    if constexpr (std::is_integral_v<T>) {
      std::copy_n(source_.row(y), in_samples_, row);
    } else {
      with_sample_type(spec_->dtype, [&](auto sample) {
        to_floats(source_.row<const decltype(sample)>(y), row, in_samples_);
      });
    }
    apply_alpha_to_row<false>(row, source_.width);
  }

  void finish_row(T* row, [[maybe_unused]] u8* out) const {
    apply_alpha_to_row<true>(row, spec_->horizontal.count);
    if constexpr (!std::is_integral_v<T>) {
      with_sample_type(spec_->dtype, [&](auto sample) {
        if (converts_) {
          from_floats(row, reinterpret_cast<decltype(sample)*>(out), out_samples_,
                      spec_->max_value());
        }
      });
    }
  }

  void resample_horizontal(const Strip<T>& in, const Strip<T>& out) const {
    if (const auto& upscale = horizontal_->upscaler; upscale && channels_ == 1) {
      for (size_t i = 0; i < kRows && (i == 0 || out[i] != out[i - 1]); ++i) {
        (*upscale)(in[i], out[i]);
      }
      return;
    }
    const std::vector<Taps>& taps = horizontal_->taps;
    for (size_t first = 0; first < taps.size(); first += chunk_outputs_) {
      const size_t end = std::min(first + chunk_outputs_, taps.size());
      const size_t pixels = taps[end - 1].first + taps[end - 1].count - taps[first].first;
      transpose_in<T>(in, taps[first].first * channels_, pixels * channels_, transposed_in_);
      resample_transposed(*horizontal_, first, end, channels_, transposed_in_, transposed_out_);
      transpose_out<T>(transposed_out_, out, first * channels_, (end - first) * channels_);
    }
  }

  // Appends one row to the ring buffer, or one strip if the horizontal pass comes first.
  void fill_ring() {
    if (!horizontal_first_) {
      load_row(next_row_, ring_row(next_row_));
      ++next_row_;
      return;
    }
    host_->check_cancelled();
    const int rows = std::min<int>(kRows, end_row_ - next_row_);
    const Strip<T> in = preprocesses_
                            ? horizontal_in_strip(rows)
                            : strip_of(rows, [&](int i) { return source_.row<T>(next_row_ + i); });
    for (int i = 0; preprocesses_ && i < rows; ++i) {
      load_row(next_row_ + i, in[i]);
    }
    resample_horizontal(in, strip_of(rows, [&](int i) { return ring_row(next_row_ + i); }));
    next_row_ += rows;
  }

  void resample_vertical(int y, T* out) {
    const Taps taps = vertical_->taps[y];
    const bool has_ring = horizontal_first_ || preprocesses_;
    next_row_ = std::max(next_row_, taps.first);
    while (has_ring && next_row_ < taps.first + taps.count) {
      fill_ring();
    }
    for (int tap = 0; tap < taps.count; ++tap) {
      tap_rows_[tap] = has_ring ? ring_row(taps.first + tap) : source_.row<T>(taps.first + tap);
    }
    if (vertical_->max_taps == 1) {
      std::copy_n(tap_rows_[0], vertical_samples_, out);
    } else {
      resample_rows(tap_rows_.data(), vertical_->weights_of(y), taps.count, vertical_samples_, out);
    }
  }

  const ResizeSpec* spec_;
  const HostCoeffs<T>* horizontal_;
  const HostCoeffs<T>* vertical_;
  Rows source_;
  const Host* host_;
  size_t channels_;
  bool horizontal_first_;
  bool horizontal_last_;
  bool converts_;
  bool preprocesses_;
  size_t in_samples_;
  size_t out_samples_;
  size_t vertical_samples_;
  size_t ring_rows_;
  size_t chunk_outputs_;
  std::vector<const T*> tap_rows_;
  gpu::Block memory_;
  // The input of the vertical pass, unless that pass reads the source directly.
  T* ring_ = nullptr;
  T* horizontal_in_ = nullptr;
  T* unconverted_ = nullptr;
  T* transposed_in_ = nullptr;
  T* transposed_out_ = nullptr;
  int next_row_ = 0;  // The first source row that is not yet in the ring buffer.
  int end_row_ = 0;
};

void fill_margins(const ResizeSpec& spec, const Band& band, const Rows& rows) {
  const size_t pixel_bytes = spec.pixel_bytes();
  const auto fill = [&](u8* row, size_t first, size_t end) {
    u8* start = row + first * pixel_bytes;
    const size_t bytes = (end - first) * pixel_bytes;
    std::copy_n(spec.fill.begin(), std::min(pixel_bytes, bytes), start);
    for (size_t done = pixel_bytes; done < bytes; done *= 2) {
      std::copy_n(start, std::min(done, bytes - done), start + done);
    }
  };
  for (int y = band.top; y < band.bottom; ++y) {
    const bool has_image = y >= spec.top && y < spec.top + spec.vertical.count;
    fill(rows.row(y - band.top), 0, spec.left);
    fill(rows.row(y - band.top), spec.left + (has_image ? spec.horizontal.count : 0),
         spec.canvas.width);
  }
}

template <class T>
void render_band(const ResizeSpec& spec, const HostCoeffsCache<T>& tables, const ImageView& source,
                 const Band& band, const Rows& rows, const Host& host) {
  if (spec.pads()) {
    fill_margins(spec, band, rows);
  }
  const int top = std::max(band.top, spec.top);
  const int bottom = std::min(band.bottom, spec.top + spec.vertical.count);
  if (top >= bottom) {
    return;
  }
  const Rows out{rows.row(top - band.top) + spec.left * spec.pixel_bytes(), rows.pitch_bytes,
                 spec.horizontal.count, bottom - top};
  if (can_halve(spec)) {
    halve(spec, rows_of(source), top - spec.top, out);
  } else {
    Resampler<T>(spec, tables, rows_of(source), host).run(top - spec.top, out);
  }
}

}  // namespace

void resize_on_cpu(std::span<const std::optional<ResizeSpec>> specs,
                   std::span<const ImageView> sources, const Host& host,
                   const std::function<void(const Band&, const RenderBand&)>& visit) {
  HostCoeffsCache<u8> for_bytes;
  HostCoeffsCache<float> for_floats;
  // Each canvas is widened by the source pixels that a row reads, so that bands reflect the cost.
  std::vector<ImageView> costs(specs.size());
  int min_rows = 1;
  for (size_t i = 0; i < specs.size(); ++i) {
    if (const std::optional<ResizeSpec>& spec = specs[i]) {
      if (!can_halve(*spec)) {
        spec->is_bytes() ? for_bytes.add(*spec) : for_floats.add(*spec);
        min_rows = std::max(min_rows, min_band_rows(spec->channels, spec->horizontal.filter,
                                                    spec->horizontal.scale, spec->vertical.scale));
      }
      const double width =
          spec->canvas.width * spec->horizontal.filter_scale * spec->vertical.filter_scale;
      costs[i] = {nullptr, static_cast<int>(std::min(width, 1e9)), spec->canvas.height,
                  spec->channels, spec->dtype};
    }
  }
  for_bytes.compute(host);
  for_floats.compute(host);
  host.for_each_band(costs, min_rows, [&](const Band& band) {
    const ResizeSpec& spec = specs[band.image].value();
    visit(band, [&](const Rows& rows) {
      if (spec.is_bytes()) {
        render_band(spec, for_bytes, sources[band.image], band, rows, host);
      } else {
        render_band(spec, for_floats, sources[band.image], band, rows, host);
      }
    });
  });
}

}  // namespace pixrush::ops::resize
