// A pass down is a sum of whole rows. A pass across becomes one too, on a strip of rows that is
// turned on its side. Rows stream through both, so that what lies between stays in the cache.
#include "ops/resize/cpu.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ops/resize/alpha.hpp"
#include "ops/resize/bands.hpp"
#include "ops/resize/byte_widener.hpp"
#include "ops/resize/float_widener.hpp"
#include "ops/resize/halve.hpp"
#include "ops/resize/vectors.hpp"

namespace pixrush::ops::resize {
namespace {

template <class Work>
struct HostTable {
  std::vector<Taps> taps;
  std::vector<WeightFor<Work>> weights;
  size_t max_taps = 0;
  std::optional<std::conditional_t<std::is_integral_v<Work>, ByteWidener, FloatWidener>> widener;

  [[nodiscard]] const WeightFor<Work>* weights_of(size_t result) const {
    return &weights[result * max_taps];
  }
};

template <class Work>
PIXRUSH_VECTORIZED void weigh_axis(Axis axis, int first, int end, HostTable<Work>& table,
                                   double* raw) {
  for (int result = first; result < end; ++result) {
    WeightFor<Work>* weights = &table.weights[result * table.max_taps];
    const Taps taps = table.taps[result] = axis.taps(result);
    double sum = 0;
    for (int tap = 0; tap < taps.count; ++tap) {
      sum += raw[tap] = axis.raw_weight(result, taps.first + tap);
    }
    for (int tap = 0; tap < taps.count; ++tap) {
      weights[tap] = weight_of<WeightFor<Work>>(raw[tap], sum);
    }
  }
}

bool widens(const Recipe& recipe) {
  return recipe.channels == 1 && recipe.across.scale < 1 && recipe.across.max_taps() > 1 &&
         (!recipe.is_bytes() || ByteWidener::takes(recipe.across));
}

template <class Work>
class HostTables {
 public:
  void want(const Recipe& recipe) {
    all_.try_emplace(recipe.down);
    HostTable<Work>& across = all_[recipe.across];
    if (widens(recipe)) {
      widening_.insert(&across);
    }
  }
  void make(const Host& host) {
    constexpr int kPieceResults = 256;
    struct Piece {
      const Axis* axis;
      HostTable<Work>* table;
      int first;
    };
    std::vector<Piece> pieces;
    for (auto& [axis, table] : all_) {
      table.max_taps = axis.max_taps();
      table.taps.resize(axis.count);
      table.weights.resize(table.max_taps * axis.count);
      for (int first = 0; first < axis.count; first += kPieceResults) {
        pieces.push_back({&axis, &table, first});
      }
    }
    host.for_each(pieces.size(), [&](size_t i) {
      const auto [axis, table, first] = pieces[i];
      std::vector<double> raw(table->max_taps);
      weigh_axis(*axis, first, first + std::min(kPieceResults, axis->count - first), *table,
                 raw.data());
    });
    for (HostTable<Work>* table : widening_) {
      table->widener.emplace(table->taps, table->weights.data(), table->max_taps);
    }
  }
  const HostTable<Work>& operator[](const Axis& axis) const { return all_.at(axis); }

 private:
  std::map<Axis, HostTable<Work>, AxisOrder> all_;
  std::set<HostTable<Work>*> widening_;
};

// A strip has a row for each lane. Where an image has too few, its last is repeated.
template <class Work>
using Strip = std::array<Work*, kLanes<Work>>;

// `side` gets a vector for each of so many samples of the rows, from `first` on.
template <class Work>
PIXRUSH_VECTORIZED void turn_in(Strip<Work> rows, size_t first, size_t count, Work* side) {
  constexpr size_t kSide = kBlockSide<Work>;
  for (size_t i = 0; count < kSide && i < count * kLanes<Work>; ++i) {
    side[i] = rows[i % kLanes<Work>][first + i / kLanes<Work>];
  }
  for (size_t top = 0; count >= kSide && top < kLanes<Work>; top += kSide) {
    for (size_t next = 0; next < count; next += kSide) {
      const size_t x = std::min(next, count - kSide);
      transpose_block<Work>([&](size_t i) { return rows[top + i] + first + x; },
                            [&](size_t i) { return side + (x + i) * kLanes<Work> + top; });
    }
  }
}

template <class Work>
PIXRUSH_VECTORIZED void turn_out(const Work* side, Strip<Work> rows, size_t first, size_t count) {
  constexpr size_t kSide = kBlockSide<Work>;
  for (size_t i = 0; count < kSide && i < count * kLanes<Work>; ++i) {
    rows[i % kLanes<Work>][first + i / kLanes<Work>] = side[i];
  }
  for (size_t top = 0; count >= kSide && top < kLanes<Work>; top += kSide) {
    for (size_t next = 0; next < count; next += kSide) {
      const size_t x = std::min(next, count - kSide);
      transpose_block<Work>([&](size_t i) { return side + (x + i) * kLanes<Work> + top; },
                            [&](size_t i) { return rows[top + i] + first + x; });
    }
  }
}

// Results `first` to `end`, from a side that begins with the first one's taps.
template <class Work>
PIXRUSH_VECTORIZED void mix_side(const HostTable<Work>& table, size_t first, size_t end,
                                 size_t channels, const Work* in, Work* out) {
  const size_t step = channels * kLanes<Work>;
  const int origin = table.taps[first].first;
  with_mixer<Work>([=, &table](const auto& mix) {
    Work* to = out;
    for (size_t result = first; result < end; ++result) {
      const Taps taps = table.taps[result];
      const WeightFor<Work>* weights = table.weights_of(result);
      const Work* from = in + (taps.first - origin) * step;
      if (table.max_taps == 1) {
        to = std::copy_n(from, step, to);
        continue;
      }
      with_known_taps(weights, taps.count, [&](const WeightFor<Work>* own, auto own_taps) {
        for (size_t c = 0; c < channels; ++c, from += kLanes<Work>, to += kLanes<Work>) {
          mix([&](int tap) { return from + tap * step; }, own, own_taps, to);
        }
      });
    }
  });
}

template <class Work>
PIXRUSH_VECTORIZED void mix_rows(const Work* const* rows, const WeightFor<Work>* weights, int taps,
                                 size_t count, Work* out) {
  if (count < kLanes<Work>) {
    std::array<Work, kLanes<Work>> narrow{};
    const auto row_at = [&](int tap) {
      return std::copy_n(rows[tap], count, narrow.data()) - count;
    };
    mix_vector(row_at, weights, taps, narrow.data());
    std::copy_n(narrow.data(), count, out);
    return;
  }
  with_mixer<Work>([=](const auto& mix) {
    with_known_taps(weights, taps, [&](const WeightFor<Work>* own, auto own_taps) {
      for (size_t next = 0; next < count; next += kLanes<Work>) {
        const size_t x = std::min(next, count - kLanes<Work>);
        mix([&](int tap) { return rows[tap] + x; }, own, own_taps, out + x);
      }
    });
  });
}

template <class Work, size_t kChannels, bool kUndo>
PIXRUSH_VECTORIZED void weigh_colors(Work* pixels, size_t count) {
  using Value = std::conditional_t<std::is_integral_v<Work>, u32, float>;
  for (size_t x = 0; x < count; ++x, pixels += kChannels) {
    const Value alpha = pixels[kChannels - 1];
    for (size_t c = 0; c < kChannels - 1; ++c) {
      const Value color = pixels[c];
      pixels[c] = kUndo ? unmultiplied(color, alpha) : premultiplied(color, alpha);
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
                                    size_t count, float largest) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = from_float<Sample>(in[i] > largest ? largest : in[i]);
  }
}

// Makes some rows of one picture.
template <class Work>
class Resampler {
 public:
  Resampler(const Recipe& recipe, const HostTables<Work>& tables, const Rows& source,
            const Host& host)
      : recipe_(&recipe),
        across_(&tables[recipe.across]),
        down_(&tables[recipe.down]),
        source_(source),
        host_(&host),
        channels_(recipe.channels),
        across_first_(!is_unchanged(recipe.across) && !recipe.down_first),
        across_last_(!is_unchanged(recipe.across) && recipe.down_first),
        converts_(size_of(recipe.dtype) != sizeof(Work)),
        prepares_(converts_ || recipe.premultiplies),
        in_samples_(channels_ * source.width),
        out_samples_(channels_ * recipe.across.count),
        down_samples_(across_first_ ? out_samples_ : in_samples_),
        ring_rows_(std::min<size_t>(down_->max_taps + kRows, source.height)),
        piece_results_(
            static_cast<size_t>(std::max(kPieceSamples / recipe.across.stretch / channels_, 8.0))),
        taps_(down_->max_taps) {
    const size_t piece_pixels = std::min<size_t>(
        static_cast<size_t>(piece_results_ * recipe.across.stretch) + across_->max_taps + 1,
        source.width);
    const size_t in_rows = std::min<size_t>(kRows, std::max(source.height, recipe.down.count));
    const std::array parts = {
        std::pair(&ring_, across_first_ || prepares_ ? ring_rows_ * down_samples_ : 0),
        std::pair(&before_across_, across_last_ || prepares_ ? in_rows * in_samples_ : 0),
        std::pair(&unconverted_,
                  converts_ ? std::min<size_t>(kRows, recipe.down.count) * out_samples_ : 0),
        std::pair(&side_in_, piece_pixels * channels_ * kRows),
        std::pair(&side_out_, piece_results_ * channels_ * kRows)};
    size_t samples = 0;
    for (const auto& [part, count] : parts) {
      samples += round_up(count, kRows);
    }
    memory_ = host.scratch(samples * sizeof(Work));
    auto* next = reinterpret_cast<Work*>(memory_.get());
    for (const auto& [part, count] : parts) {
      *part = std::exchange(next, next + round_up(count, kRows));
    }
  }

  // `out` has the picture's rows from `top` on.
  void run(int top, const Rows& out) {
    const Taps last = down_->taps[top + out.height - 1];
    end_row_ = last.first + last.count;
    for (int done = 0, rows = 0; done < out.height; done += rows) {
      host_->check_interruption();
      rows = std::min<int>(kRows, out.height - done);
      const Strip<Work> results = strip_of(rows, [&](int i) {
        return converts_ ? unconverted_ + i * out_samples_ : out.row<Work>(done + i);
      });
      const Strip<Work> mixed = across_last_ ? strip_before_across(rows) : results;
      for (int i = 0; i < rows; ++i) {
        mix_down(top + done + i, mixed[i]);
      }
      if (across_last_) {
        mix_across(mixed, results);
      }
      for (int i = 0; i < rows; ++i) {
        finish(results[i], out.row(done + i));
      }
    }
  }

 private:
  static constexpr size_t kRows = kLanes<Work>;
  // A strip is turned in pieces of so many samples, which stay in the nearest caches.
  static constexpr double kPieceSamples = 768;

  template <class RowAt>
  static Strip<Work> strip_of(int rows, const RowAt& row_at) {
    Strip<Work> strip;
    for (size_t i = 0; i < kRows; ++i) {
      strip[i] = row_at(std::min(static_cast<int>(i), rows - 1));
    }
    return strip;
  }
  [[nodiscard]] Strip<Work> strip_before_across(int rows) const {
    return strip_of(rows, [&](int i) { return before_across_ + i * in_samples_; });
  }
  [[nodiscard]] Work* ring_row(size_t y) const { return ring_ + y % ring_rows_ * down_samples_; }

  template <bool kUndo>
  void weigh_row(Work* row, size_t pixels) const {
    if (recipe_->premultiplies) {
      (channels_ == 2 ? weigh_colors<Work, 2, kUndo> : weigh_colors<Work, 4, kUndo>)(row, pixels);
    }
  }

  void prepare(int y, Work* row) const {
    if constexpr (std::is_integral_v<Work>) {
      std::copy_n(source_.row(y), in_samples_, row);
    } else {
      with_sample_type(recipe_->dtype, [&](auto sample) {
        to_floats(source_.row<const decltype(sample)>(y), row, in_samples_);
      });
    }
    weigh_row<false>(row, source_.width);
  }

  void finish(Work* row, [[maybe_unused]] u8* out) const {
    weigh_row<true>(row, recipe_->across.count);
    if constexpr (!std::is_integral_v<Work>) {
      with_sample_type(recipe_->dtype, [&](auto sample) {
        if (converts_) {
          from_floats(row, reinterpret_cast<decltype(sample)*>(out), out_samples_,
                      recipe_->largest());
        }
      });
    }
  }

  void mix_across(const Strip<Work>& in, const Strip<Work>& out) const {
    if (const auto& widen = across_->widener; widen && channels_ == 1) {
      for (size_t i = 0; i < kRows && (i == 0 || out[i] != out[i - 1]); ++i) {
        (*widen)(in[i], out[i]);
      }
      return;
    }
    const std::vector<Taps>& taps = across_->taps;
    for (size_t first = 0; first < taps.size(); first += piece_results_) {
      const size_t end = std::min(first + piece_results_, taps.size());
      const size_t pixels = taps[end - 1].first + taps[end - 1].count - taps[first].first;
      turn_in<Work>(in, taps[first].first * channels_, pixels * channels_, side_in_);
      mix_side(*across_, first, end, channels_, side_in_, side_out_);
      turn_out<Work>(side_out_, out, first * channels_, (end - first) * channels_);
    }
  }

  // Adds one row to the ring, or one strip.
  void fill_ring() {
    if (!across_first_) {
      prepare(next_row_, ring_row(next_row_));
      ++next_row_;
      return;
    }
    host_->check_interruption();
    const int rows = std::min<int>(kRows, end_row_ - next_row_);
    const Strip<Work> in =
        prepares_ ? strip_before_across(rows)
                  : strip_of(rows, [&](int i) { return source_.row<Work>(next_row_ + i); });
    for (int i = 0; prepares_ && i < rows; ++i) {
      prepare(next_row_ + i, in[i]);
    }
    mix_across(in, strip_of(rows, [&](int i) { return ring_row(next_row_ + i); }));
    next_row_ += rows;
  }

  void mix_down(int y, Work* out) {
    const Taps taps = down_->taps[y];
    const bool has_ring = across_first_ || prepares_;
    next_row_ = std::max(next_row_, taps.first);
    while (has_ring && next_row_ < taps.first + taps.count) {
      fill_ring();
    }
    for (int tap = 0; tap < taps.count; ++tap) {
      taps_[tap] = has_ring ? ring_row(taps.first + tap) : source_.row<Work>(taps.first + tap);
    }
    if (down_->max_taps == 1) {
      std::copy_n(taps_[0], down_samples_, out);
    } else {
      mix_rows(taps_.data(), down_->weights_of(y), taps.count, down_samples_, out);
    }
  }

  const Recipe* recipe_;
  const HostTable<Work>* across_;
  const HostTable<Work>* down_;
  Rows source_;
  const Host* host_;
  size_t channels_;
  bool across_first_;
  bool across_last_;
  bool converts_;
  bool prepares_;
  size_t in_samples_;
  size_t out_samples_;
  size_t down_samples_;
  size_t ring_rows_;
  size_t piece_results_;
  std::vector<const Work*> taps_;
  gpu::Block memory_;
  Work* ring_ = nullptr;  // What the pass down reads, unless that is the source itself.
  Work* before_across_ = nullptr;
  Work* unconverted_ = nullptr;
  Work* side_in_ = nullptr;
  Work* side_out_ = nullptr;
  int next_row_ = 0;  // Of the source: the first that is not in the ring.
  int end_row_ = 0;
};

void fill_margins(const Recipe& recipe, const Band& band, const Rows& rows) {
  const size_t pixel_bytes = recipe.pixel_bytes();
  const auto fill = [&](u8* row, size_t first, size_t end) {
    u8* start = row + first * pixel_bytes;
    const size_t bytes = (end - first) * pixel_bytes;
    std::copy_n(recipe.fill.begin(), std::min(pixel_bytes, bytes), start);
    for (size_t done = pixel_bytes; done < bytes; done *= 2) {
      std::copy_n(start, std::min(done, bytes - done), start + done);
    }
  };
  for (int y = band.top; y < band.bottom; ++y) {
    const bool has_picture = y >= recipe.top && y < recipe.top + recipe.down.count;
    fill(rows.row(y - band.top), 0, recipe.left);
    fill(rows.row(y - band.top), recipe.left + (has_picture ? recipe.across.count : 0),
         recipe.canvas.width);
  }
}

template <class Work>
void paint(const Recipe& recipe, const HostTables<Work>& tables, const ImageView& source,
           const Band& band, const Rows& rows, const Host& host) {
  if (recipe.pads()) {
    fill_margins(recipe, band, rows);
  }
  const int top = std::max(band.top, recipe.top);
  const int bottom = std::min(band.bottom, recipe.top + recipe.down.count);
  if (top >= bottom) {
    return;
  }
  const Rows out{rows.row(top - band.top) + recipe.left * recipe.pixel_bytes(), rows.pitch_bytes,
                 recipe.across.count, bottom - top};
  if (only_halves(recipe)) {
    halve(recipe, rows_of(source), top - recipe.top, out);
  } else {
    Resampler<Work>(recipe, tables, rows_of(source), host).run(top - recipe.top, out);
  }
}

}  // namespace

void resize_on_cpu(std::span<const std::optional<Recipe>> recipes,
                   std::span<const ImageView> sources, const Host& host,
                   const std::function<void(const Band&, const Paint&)>& visit) {
  HostTables<u8> for_bytes;
  HostTables<float> for_floats;
  std::vector<ImageView> efforts(recipes.size());  // Canvases, as wide as what a row reads.
  int min_rows = 1;
  for (size_t i = 0; i < recipes.size(); ++i) {
    if (const std::optional<Recipe>& recipe = recipes[i]) {
      if (!only_halves(*recipe)) {
        recipe->is_bytes() ? for_bytes.want(*recipe) : for_floats.want(*recipe);
        min_rows = std::max(min_rows, min_band_rows(widens(*recipe), recipe->down.scale < 1));
      }
      const double width = recipe->canvas.width * recipe->across.stretch * recipe->down.stretch;
      efforts[i] = {nullptr, static_cast<int>(std::min(width, 1e9)), recipe->canvas.height,
                    recipe->channels, recipe->dtype};
    }
  }
  for_bytes.make(host);
  for_floats.make(host);
  host.for_each_band(efforts, min_rows, [&](const Band& band) {
    const Recipe& recipe = recipes[band.image].value();
    visit(band, [&](const Rows& rows) {
      if (recipe.is_bytes()) {
        paint(recipe, for_bytes, sources[band.image], band, rows, host);
      } else {
        paint(recipe, for_floats, sources[band.image], band, rows, host);
      }
    });
  });
}

}  // namespace pixrush::ops::resize
