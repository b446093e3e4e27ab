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

// A stage keeps its last three rows, each with room for a pixel of border on both sides.
template <class T, int kPlanes = 1>
class Ring {
 public:
  explicit Ring(int width) : stride_(width + 2), values_(3 * kPlanes * stride_) {}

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
using Three = std::array<const T*, 3>;

PIXRUSH_VECTORIZED void multiply_gradients(Three<u8> gray, float* __restrict xx,
                                           float* __restrict xy, float* __restrict yy, int width) {
  const auto [above, middle, below] = gray;
  for (int x = 0; x < width; ++x) {
    const auto falling = static_cast<i16>(below[x + 1] - above[x - 1]);
    const auto rising = static_cast<i16>(above[x + 1] - below[x - 1]);
    const float dx = static_cast<i16>(falling + rising + 2 * (middle[x + 1] - middle[x - 1]));
    const float dy = static_cast<i16>(falling - rising + 2 * (below[x] - above[x]));
    xx[x] = dx * dx;
    xy[x] = dx * dy;
    yy[x] = dy * dy;
  }
}

PIXRUSH_VECTORIZED void add_rows(Three<float> rows, float* __restrict sums, int width) {
  for (int x = -1; x <= width; ++x) {
    sums[x] = rows[0][x] + rows[1][x] + rows[2][x];
  }
}

PIXRUSH_VECTORIZED void add_columns(Three<float> sums, float* __restrict traces,
                                    float* __restrict spreads, int width) {
  for (int x = 0; x < width; ++x) {
    const auto block = [x](const float* row) { return row[x - 1] + row[x] + row[x + 1]; };
    traces[x] = block(sums[0]) + block(sums[2]);
    spreads[x] = squared_spread(block(sums[0]), block(sums[1]), block(sums[2]));
  }
}

// Scores that are not negative are in the order of their bits.
PIXRUSH_VECTORIZED float highest_of(const float* scores, int width, float highest) {
  auto bits = bits_as<int>(highest);
  for (int x = 0; x < width; ++x) {
    bits = std::max(bits, bits_as<int>(scores[x]));
  }
  return bits_as<float>(bits);
}

PIXRUSH_VECTORIZED void mark_peaks(Three<float> scores, float least, u8* __restrict peaks,
                                   int width) {
  const auto higher = [](float a, float b) { return a > b ? a : b; };
  for (int x = 1; x < width - 1; ++x) {
    const auto highest = [&](const float* row) {
      return higher(higher(row[x - 1], row[x]), row[x + 1]);
    };
    const float own = scores[1][x];
    const float around = higher(higher(highest(scores[0]), highest(scores[1])), highest(scores[2]));
    peaks[x] = static_cast<u8>(own > least) & static_cast<u8>(own == around);
  }
}

// Makes each stage's rows as the next stage asks for them.
class BandScorer {
 public:
  BandScorer(const Frame& frame, int top)
      : frame_(frame),
        width_(frame.rows.width),
        gray_(width_),
        products_(width_),
        sums_(width_),
        scores_(width_),
        spreads_(width_),
        peaks_(width_),
        next_gray_(std::max(top - 3, 0)),
        next_products_(std::max(top - 2, 0)),
        next_scores_(top - 1) {}

  // Rows must come in order, and be within the outermost ring.
  void add_peaks(int y, float quality, Candidates& found) {
    for (; next_scores_ <= y + 1; ++next_scores_) {
      found.best_score = highest_of(score(next_scores_), width_, found.best_score);
    }
    mark_peaks(around(scores_, y), found.best_score * quality, peaks_.data(), width_);
    const u8* end = peaks_.data() + width_;
    for (const u8* peak = peaks_.data();
         (peak = static_cast<const u8*>(std::memchr(peak, 1, end - peak))) != nullptr; ++peak) {
      const auto x = static_cast<int>(peak - peaks_.data());
      found.keys.push_back(key_of(scores_.row(y)[x], x, y, width_));
    }
  }

 private:
  template <class T, int kPlanes>
  Three<T> around(Ring<T, kPlanes>& ring, int y, int plane = 0) const {
    return {ring.row(reflected(y - 1, frame_.rows.height), plane), ring.row(y, plane),
            ring.row(reflected(y + 1, frame_.rows.height), plane)};
  }

  void multiply(int y) {
    for (; next_gray_ <= std::min(y + 1, frame_.rows.height - 1); ++next_gray_) {
      read_gray_row(frame_, next_gray_, gray_.row(next_gray_));
      gray_.reflect(next_gray_);
    }
    multiply_gradients(around(gray_, y), products_.row(y, 0), products_.row(y, 1),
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
      add_rows(around(products_, y, plane), sums_.row(plane), width_);
    }
    float* scores = scores_.row(y);
    add_columns({sums_.row(0), sums_.row(1), sums_.row(2)}, scores, spreads_.data(), width_);
    // Apart, since a root may set errno, which keeps a loop from being vectorised.
    for (int x = 0; x < width_; ++x) {
      scores[x] -= std::sqrt(spreads_[x]);
    }
    return scores;
  }

  Frame frame_;
  int width_;
  Ring<u8> gray_;
  Ring<float, 3> products_;
  Ring<float> sums_;  // Its rows are the three products, summed over three rows.
  Ring<float> scores_;
  std::vector<float> spreads_;
  std::vector<u8> peaks_;
  int next_gray_;
  int next_products_;
  int next_scores_;
};

u32 choose(Candidates& candidates, const Claims& claims, const CornerSettings& settings,
           Point* points, u32 found, const Host& host) {
  std::vector<u64>& keys = candidates.keys;
  const float least = candidates.best_score * settings.quality;
  std::erase_if(keys, [least](u64 key) { return score_of(key) <= least; });
  std::vector<int> reaches(std::min(settings.spacing.reach, claims.height) + 1);
  for (int dy = 0; dy < std::ssize(reaches); ++dy) {
    reaches[dy] = settings.spacing.reach_at(dy);
  }
  // Sorted in lots of growing size, since the weaker ones are often not needed.
  auto sorted = keys.begin();
  for (auto key = keys.begin(); key != keys.end() && found < settings.most; ++key) {
    if (key == sorted) {
      host.check_interruption();
      sorted +=
          std::min<size_t>(keys.end() - key, (key - keys.begin()) + size_t{3} * settings.most);
      std::nth_element(key, sorted, keys.end(), std::greater());
      std::sort(key, sorted, std::greater());
    }
    const Pixel own = pixel_of(*key, claims.width);
    if ((*claims.word_of(own.x, own.y) >> own.x % 32 & 1) != 0) {
      continue;
    }
    points[found++] = {static_cast<float>(own.x), static_cast<float>(own.y)};
    for (int dy = 1 - static_cast<int>(reaches.size()); dy < std::ssize(reaches); ++dy) {
      const int reach = reaches[std::abs(dy)];
      claims.claim_row(own.x - reach, own.x + reach, own.y + dy);
    }
  }
  return found;
}

}  // namespace

void search_on_cpu(std::span<const Search> searches, const CornerSettings& settings,
                   const Host& host, u32 living, float radius) {
  constexpr int kMinRows = 32;  // A band scores two rows more than it has.
  std::vector<ImageView> interiors(searches.size());
  for (size_t i = 0; i < searches.size(); ++i) {
    if (const Rows& rows = searches[i].frame.rows;
        max_candidates(rows) > 0 && living < settings.most) {
      interiors[i] = {nullptr, rows.width, rows.height - 2, 1};
    }
  }
  std::vector<Candidates> candidates(searches.size());
  std::mutex mutex;
  host.for_each_band(interiors, kMinRows, [&](const Band& band) {
    BandScorer scorer(searches[band.image].frame, band.top + 1);
    Candidates own;
    for (int y = band.top + 1; y <= band.bottom; ++y) {
      scorer.add_peaks(y, settings.quality, own);
    }
    const std::lock_guard lock(mutex);
    Candidates& all = candidates[band.image];
    all.best_score = std::max(all.best_score, own.best_score);
    all.keys.insert(all.keys.end(), own.keys.begin(), own.keys.end());
  });
  host.for_each(searches.size(), [&](size_t i) {
    const Search& search = searches[i];
    std::vector<u32> words(Claims::words_for(search.frame.rows));
    const Claims claims{words.data(), search.frame.rows.width, search.frame.rows.height};
    for (const Point point : std::span(search.points, living)) {
      claims.claim_disc(point, radius, 0, 1);
    }
    const u32 found = choose(candidates[i], claims, settings, search.points, living, host);
    std::fill(search.points + found, search.points + settings.most, no_point());
    *search.count = static_cast<int>(found);
  });
}

}  // namespace pixrush::ops::features
