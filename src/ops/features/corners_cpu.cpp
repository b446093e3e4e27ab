#include <algorithm>
#include <array>
#include <mutex>

#include "ops/features/corner_detector.hpp"

namespace pixrush::ops::features {
namespace {

struct Candidates {
  float best_score = 0;
  std::vector<u64> keys;
};

// A ring buffer of a stage's last three rows, each with one border pixel on both sides.
template <class T, int kPlanes = 1>
class RowRing {
 public:
  explicit RowRing(int width) : stride_(width + 2), values_(3 * kPlanes * stride_) {}

  T* row(int y, int plane = 0) { return &values_[(y % 3 * kPlanes + plane) * stride_ + 1]; }
  void reflect(int y, int plane = 0) {
    T* values = row(y, plane);
    values[-1] = values[1];
    values[stride_ - 2] = values[stride_ - 4];
  }

 private:
  size_t stride_;
  std::vector<T> values_;
};

template <class T>
using ThreeRows = std::array<const T*, 3>;

PIXRUSH_VECTORIZED void multiply_gradients(ThreeRows<u8> gray, float* __restrict xx,
                                           float* __restrict xy, float* __restrict yy, int width) {
  const auto [above, middle, below] = gray;
  for (int x = 0; x < width; ++x) {
    const auto diagonal = static_cast<i16>(below[x + 1] - above[x - 1]);
    const auto antidiagonal = static_cast<i16>(above[x + 1] - below[x - 1]);
    const float dx =
        static_cast<i16>(diagonal + antidiagonal + 2 * (middle[x + 1] - middle[x - 1]));
    const float dy = static_cast<i16>(diagonal - antidiagonal + 2 * (below[x] - above[x]));
    xx[x] = dx * dx;
    xy[x] = dx * dy;
    yy[x] = dy * dy;
  }
}

PIXRUSH_VECTORIZED void add_rows(ThreeRows<float> rows, float* __restrict sums, int width) {
  for (int x = -1; x <= width; ++x) {
    sums[x] = rows[0][x] + rows[1][x] + rows[2][x];
  }
}

PIXRUSH_VECTORIZED void add_columns(ThreeRows<float> sums, float* __restrict traces,
                                    float* __restrict discriminants, int width) {
  for (int x = 0; x < width; ++x) {
    const auto block = [x](const float* row) { return row[x - 1] + row[x] + row[x + 1]; };
    traces[x] = block(sums[0]) + block(sums[2]);
    discriminants[x] = discriminant(block(sums[0]), block(sums[1]), block(sums[2]));
  }
}

// Non-negative floats compare in the same order as their bits.
PIXRUSH_VECTORIZED float max_score(const float* scores, int width, float initial) {
  auto bits = bits_as<int>(initial);
  for (int x = 0; x < width; ++x) {
    bits = std::max(bits, bits_as<int>(scores[x]));
  }
  return bits_as<float>(bits);
}

PIXRUSH_VECTORIZED void mark_peaks(ThreeRows<float> scores, float threshold, u8* __restrict peaks,
                                   int width) {
  const auto max_of = [](float a, float b) { return a > b ? a : b; };
  for (int x = 1; x < width - 1; ++x) {
    const auto row_max = [&](const float* row) {
      return max_of(max_of(row[x - 1], row[x]), row[x + 1]);
    };
    const float score = scores[1][x];
    const float local_max =
        max_of(max_of(row_max(scores[0]), row_max(scores[1])), row_max(scores[2]));
    peaks[x] = static_cast<u8>(score > threshold) & static_cast<u8>(score == local_max);
  }
}

// Scores a band of rows. Each stage computes its rows when the next stage needs them.
class BandScorer {
 public:
  BandScorer(const Frame& frame, int top)
      : frame_(frame),
        width_(frame.rows.width),
        gray_(width_),
        products_(width_),
        sums_(width_),
        scores_(width_),
        discriminants_(width_),
        peaks_(width_),
        next_gray_(std::max(top - 3, 0)),
        next_products_(std::max(top - 2, 0)),
        next_scores_(top - 1) {}

  // Adds the local maxima of row `y`. Rows must be passed in order, and be in the frame's interior.
  void add_peaks(int y, float quality, Candidates& found) {
    for (; next_scores_ <= y + 1; ++next_scores_) {
      found.best_score = max_score(score(next_scores_), width_, found.best_score);
    }
    mark_peaks(rows_around(scores_, y), found.best_score * quality, peaks_.data(), width_);
    const u8* end = peaks_.data() + width_;
    for (const u8* peak = peaks_.data();
         (peak = static_cast<const u8*>(std::memchr(peak, 1, end - peak))) != nullptr; ++peak) {
      const auto x = static_cast<int>(peak - peaks_.data());
      found.keys.push_back(key_of(scores_.row(y)[x], x, y, width_));
    }
  }

 private:
  template <class T, int kPlanes>
  ThreeRows<T> rows_around(RowRing<T, kPlanes>& ring, int y, int plane = 0) const {
    return {ring.row(reflect101(y - 1, frame_.rows.height), plane), ring.row(y, plane),
            ring.row(reflect101(y + 1, frame_.rows.height), plane)};
  }

  void multiply(int y) {
    for (; next_gray_ <= std::min(y + 1, frame_.rows.height - 1); ++next_gray_) {
      read_gray_row(frame_, next_gray_, gray_.row(next_gray_));
      gray_.reflect(next_gray_);
    }
    multiply_gradients(rows_around(gray_, y), products_.row(y, 0), products_.row(y, 1),
                       products_.row(y, 2), width_);
    for (int plane = 0; plane < 3; ++plane) {
      products_.reflect(y, plane);
    }
  }

  const float* score(int y) {
    for (; next_products_ <= std::min(y + 1, frame_.rows.height - 1); ++next_products_) {
      multiply(next_products_);
    }
    for (int plane = 0; plane < 3; ++plane) {
      add_rows(rows_around(products_, y, plane), sums_.row(plane), width_);
    }
    float* scores = scores_.row(y);
    add_columns({sums_.row(0), sums_.row(1), sums_.row(2)}, scores, discriminants_.data(), width_);
    // The square root has its own loop, since it may set errno, which prevents vectorisation.
    for (int x = 0; x < width_; ++x) {
      scores[x] -= std::sqrt(discriminants_[x]);
    }
    return scores;
  }

  Frame frame_;
  int width_;
  RowRing<u8> gray_;
  RowRing<float, 3> products_;
  RowRing<float> sums_;  // The three rows are the three products, each summed vertically.
  RowRing<float> scores_;
  std::vector<float> discriminants_;
  std::vector<u8> peaks_;
  int next_gray_;
  int next_products_;
  int next_scores_;
};

u32 select_from(Candidates& candidates, const ExclusionMask& mask, const CornerSettings& settings,
                Point* points, u32 count, const Host& host) {
  std::vector<u64>& keys = candidates.keys;
  const float threshold = candidates.best_score * settings.quality;
  std::erase_if(keys, [threshold](u64 key) { return score_of(key) <= threshold; });
  std::vector<int> half_widths(std::min(settings.min_distance.max_offset, mask.height) + 1);
  for (int dy = 0; dy < std::ssize(half_widths); ++dy) {
    half_widths[dy] = settings.min_distance.half_width_at(dy);
  }
  // The keys are sorted in chunks of growing size, since the weaker candidates are often not
  // needed.
  auto sorted = keys.begin();
  for (auto key = keys.begin(); key != keys.end() && count < settings.max_corners; ++key) {
    if (key == sorted) {
      host.check_cancelled();
      sorted += std::min<size_t>(keys.end() - key,
                                 (key - keys.begin()) + size_t{3} * settings.max_corners);
      std::nth_element(key, sorted, keys.end(), std::greater());
      std::sort(key, sorted, std::greater());
    }
    const Pixel pixel = pixel_of(*key, mask.width);
    if ((*mask.word_of(pixel.x, pixel.y) >> pixel.x % 32 & 1) != 0) {
      continue;
    }
    points[count++] = {static_cast<float>(pixel.x), static_cast<float>(pixel.y)};
    for (int dy = 1 - static_cast<int>(half_widths.size()); dy < std::ssize(half_widths); ++dy) {
      const int half_width = half_widths[std::abs(dy)];
      mask.set_row(pixel.x - half_width, pixel.x + half_width, pixel.y + dy);
    }
  }
  return count;
}

}  // namespace

void search_on_cpu(std::span<const Search> searches, const CornerSettings& settings,
                   const Host& host, u32 num_tracked, float radius) {
  constexpr int kMinRows = 32;  // Each band scores two extra rows.
  std::vector<ImageView> interiors(searches.size());
  for (size_t i = 0; i < searches.size(); ++i) {
    if (const Rows& rows = searches[i].frame.rows;
        max_candidates(rows) > 0 && num_tracked < settings.max_corners) {
      interiors[i] = {nullptr, rows.width, rows.height - 2, 1};
    }
  }
  std::vector<Candidates> candidates(searches.size());
  std::mutex mutex;
  host.for_each_band(interiors, kMinRows, [&](const Band& band) {
    BandScorer scorer(searches[band.image].frame, band.top + 1);
    Candidates in_band;
    for (int y = band.top + 1; y <= band.bottom; ++y) {
      scorer.add_peaks(y, settings.quality, in_band);
    }
    const std::lock_guard lock(mutex);
    Candidates& merged = candidates[band.image];
    merged.best_score = std::max(merged.best_score, in_band.best_score);
    merged.keys.insert(merged.keys.end(), in_band.keys.begin(), in_band.keys.end());
  });
  host.for_each(searches.size(), [&](size_t i) {
    const Search& search = searches[i];
    std::vector<u32> words(ExclusionMask::words_for(search.frame.rows));
    const ExclusionMask mask{words.data(), search.frame.rows.width, search.frame.rows.height};
    for (const Point point : std::span(search.points, num_tracked)) {
      mask.set_disc(point, radius, 0, 1);
    }
    const u32 count = select_from(candidates[i], mask, settings, search.points, num_tracked, host);
    std::fill(search.points + count, search.points + settings.max_corners, no_point());
    *search.count = static_cast<int>(count);
  });
}

}  // namespace pixrush::ops::features
