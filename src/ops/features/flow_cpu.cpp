// A window is copied so that its rows follow each other. Each step is then one long loop.
#include <algorithm>

#include "ops/features/optical_flow.hpp"

namespace pixrush::ops::features {
namespace {

// So many products of under 2^25 fit in an int.
constexpr int kRunProducts = 64;
constexpr int kVectorPixels = 8;

void widen(const u8* __restrict from, int* __restrict to, int count) {
  for (int x = 0; x < count; x += kVectorPixels) {
#pragma GCC unroll 1
    for (int i = 0; i < kVectorPixels; ++i) {
      to[x + i] = from[x + i];
    }
  }
}

void scharr(const int* __restrict middle, std::ptrdiff_t stride, int* __restrict dx,
            int* __restrict dy, std::ptrdiff_t count) {
  const int* above = middle - stride;
  const int* below = middle + stride;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const int falling = below[i + 1] - above[i - 1];
    const int rising = above[i + 1] - below[i - 1];
    dx[i] = 3 * (falling + rising) + 10 * (middle[i + 1] - middle[i - 1]);
    dy[i] = 3 * (falling - rising) + 10 * (below[i] - above[i]);
  }
}

float dot(const i16* a, const i16* b, int count) {
  std::int64_t total = 0;
  for (const i16* end = a + count; a < end; a += kRunProducts, b += kRunProducts) {
    int sum = 0;
    for (int i = 0; i < kRunProducts; ++i) {
      sum += a[i] * b[i];
    }
    total += sum;
  }
  return static_cast<float>(total);
}

class FlatWindow {
 public:
  explicit FlatWindow(int window)
      : window_(window),
        stride_(round_up(window + 3, kVectorPixels)),
        count_(round_up(stride_ * window, kRunProducts)),
        pixels_(count_ + 4 * stride_),
        whole_x_(count_ + stride_ + kVectorPixels),
        whole_y_(whole_x_.size()),
        counts_(count_),
        samples_(count_),
        x_(count_),
        y_(count_),
        differences_(count_) {
    for (int y = 0; y < window; ++y) {
      std::fill_n(&counts_[y * stride_], window, -1);
    }
  }

  Moments take(const Level& level, const Spot& spot) {
    load(level, {spot.x - 1, spot.y - 1}, window_ + 3);
    const int* first = &pixels_[stride_ + 1];
    scharr(first, stride_, whole_x_.data(), whole_y_.data(), (window_ + 1) * stride_);
    clear_outside(level, spot);
    const auto masked = [mask = counts_.data()](int value, int i) { return value & mask[i]; };
    interpolate<kSampleShift>(first, spot, samples_.data(), [](int value, int) { return value; });
    interpolate<kWeightBits>(whole_x_.data(), spot, x_.data(), masked);
    interpolate<kWeightBits>(whole_y_.data(), spot, y_.data(), masked);
    return {dot(x_.data(), x_.data(), count_), dot(x_.data(), y_.data(), count_),
            dot(y_.data(), y_.data(), count_)};
  }

  Point mismatch(const Level& level, const Spot& spot) {
    subtract(level, spot);
    return {dot(differences_.data(), x_.data(), count_),
            dot(differences_.data(), y_.data(), count_)};
  }

  int distance(const Level& /*before*/, const Spot& /*from*/, const Level& after, const Spot& to) {
    subtract(after, to);
    int sum = 0;
    for (int i = 0; i < count_; ++i) {
      sum += std::abs(differences_[i] & counts_[i]);
    }
    return sum;
  }

 private:
  struct Corner {
    int x;
    int y;
  };

  void load(const Level& level, Corner corner, int rows) {
    // Most steps stay within a pixel, and change only the weights.
    const u8* from = level.at(corner.x, corner.y);
    if (from == loaded_ && rows == loaded_rows_) {
      return;
    }
    loaded_ = from;
    loaded_rows_ = rows;
    for (int y = 0; y < rows; ++y) {
      widen(level.at(corner.x, corner.y + y), &pixels_[y * stride_], stride_);
    }
  }

  void clear_outside(const Level& level, const Spot& spot) {
    const int left = std::max(-spot.x, 0);
    const int right = std::min(level.width - spot.x, window_ + 1);
    for (int y = 0; y <= window_; ++y) {
      const bool is_inside = spot.y + y >= 0 && spot.y + y < level.height;
      if (is_inside && left == 0 && right > window_) {
        continue;
      }
      for (int* row : {&whole_x_[y * stride_], &whole_y_[y * stride_]}) {
        std::fill(row, row + (is_inside ? left : right), 0);
        std::fill(row + right, row + stride_, 0);
      }
    }
  }

  template <int kShift, class Finish>
  void interpolate(const int* __restrict above, const Spot spot, i16* __restrict to,
                   const Finish& finish) const {
    const int* below = above + stride_;
    for (int i = 0, count = count_; i < count; ++i) {
      const int sum = above[i] * spot.weights[0] + above[i + 1] * spot.weights[1] +
                      below[i] * spot.weights[2] + below[i + 1] * spot.weights[3];
      to[i] = static_cast<i16>(finish((sum + (1 << (kShift - 1))) >> kShift, i));
    }
  }

  void subtract(const Level& level, const Spot& spot) {
    load(level, {spot.x, spot.y}, window_ + 1);
    interpolate<kSampleShift>(
        pixels_.data(), spot, differences_.data(),
        [samples = samples_.data()](int value, int i) { return value - samples[i]; });
  }

  int window_;
  int stride_;
  int count_;
  const u8* loaded_ = nullptr;
  int loaded_rows_ = 0;
  std::vector<int> pixels_;
  std::vector<int> whole_x_;  // The gradients at whole pixels.
  std::vector<int> whole_y_;
  std::vector<i16> counts_;  // A mask of the window's own pixels.
  std::vector<i16> samples_;
  std::vector<i16> x_;
  std::vector<i16> y_;
  std::vector<i16> differences_;
};

PIXRUSH_VECTORIZED void follow_some(const FlowJob& job, u32 first, u32 end, FlatWindow& window,
                                    const FlowSettings& settings) {
  for (u32 i = first; i < end; ++i) {
    job.store(i, job.follow_point(window, i, settings, {}), {});
  }
}

}  // namespace

void follow_on_cpu(std::span<const FlowJob> jobs, const FlowSettings& settings, const Host& host) {
  constexpr u32 kTaskPoints = 32;  // A tenth of a millisecond or two.
  const size_t tasks_each = divide_up(jobs.front().count, kTaskPoints);
  host.for_each(jobs.size() * tasks_each, [&](size_t task) {
    const FlowJob& job = jobs[task / tasks_each];
    const u32 first = task % tasks_each * kTaskPoints;
    FlatWindow window(settings.window);
    follow_some(job, first, std::min(first + kTaskPoints, job.count), window, settings);
  });
}

}  // namespace pixrush::ops::features
