// Each window is copied into contiguous rows, so that every stage is one long loop.
#include <algorithm>

#include "ops/features/optical_flow.hpp"

namespace pixrush::ops::features {
namespace {

// The sum of this many products, each under 2^25, fits in an int.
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
    const int diagonal = below[i + 1] - above[i - 1];
    const int antidiagonal = above[i + 1] - below[i - 1];
    dx[i] = 3 * (diagonal + antidiagonal) + 10 * (middle[i + 1] - middle[i - 1]);
    dy[i] = 3 * (diagonal - antidiagonal) + 10 * (below[i] - above[i]);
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
        pixel_dx_(count_ + stride_ + kVectorPixels),
        pixel_dy_(pixel_dx_.size()),
        window_mask_(count_),
        samples_(count_),
        x_(count_),
        y_(count_),
        differences_(count_) {
    for (int y = 0; y < window; ++y) {
      std::fill_n(&window_mask_[y * stride_], window, -1);
    }
  }

  GradientMatrix set_template(const Level& level, const WindowPosition& position) {
    load(level, {position.x - 1, position.y - 1}, window_ + 3);
    const int* first = &pixels_[stride_ + 1];
    scharr(first, stride_, pixel_dx_.data(), pixel_dy_.data(), (window_ + 1) * stride_);
    clear_outside(level, position);
    const auto masked = [mask = window_mask_.data()](int value, int i) { return value & mask[i]; };
    interpolate<kSampleShift>(first, position, samples_.data(),
                              [](int value, int) { return value; });
    interpolate<kWeightBits>(pixel_dx_.data(), position, x_.data(), masked);
    interpolate<kWeightBits>(pixel_dy_.data(), position, y_.data(), masked);
    return {dot(x_.data(), x_.data(), count_), dot(x_.data(), y_.data(), count_),
            dot(y_.data(), y_.data(), count_)};
  }

  Point mismatch(const Level& level, const WindowPosition& position) {
    subtract(level, position);
    return {dot(differences_.data(), x_.data(), count_),
            dot(differences_.data(), y_.data(), count_)};
  }

  int sum_abs_diff(const Level& /*before*/, const WindowPosition& /*from*/, const Level& after,
                   const WindowPosition& to) {
    subtract(after, to);
    int sum = 0;
    for (int i = 0; i < count_; ++i) {
      sum += std::abs(differences_[i] & window_mask_[i]);
    }
    return sum;
  }

 private:
  struct TopLeft {
    int x;
    int y;
  };

  void load(const Level& level, TopLeft top_left, int rows) {
    // Steps usually stay within a pixel, and then change only the bilinear weights.
    const u8* from = level.at(top_left.x, top_left.y);
    if (from == loaded_ && rows == loaded_rows_) {
      return;
    }
    loaded_ = from;
    loaded_rows_ = rows;
    for (int y = 0; y < rows; ++y) {
      widen(level.at(top_left.x, top_left.y + y), &pixels_[y * stride_], stride_);
    }
  }

  void clear_outside(const Level& level, const WindowPosition& position) {
    const int left = std::max(-position.x, 0);
    const int right = std::min(level.width - position.x, window_ + 1);
    for (int y = 0; y <= window_; ++y) {
      const bool is_inside = position.y + y >= 0 && position.y + y < level.height;
      if (is_inside && left == 0 && right > window_) {
        continue;
      }
      for (int* row : {&pixel_dx_[y * stride_], &pixel_dy_[y * stride_]}) {
        std::fill(row, row + (is_inside ? left : right), 0);
        std::fill(row + right, row + stride_, 0);
      }
    }
  }

  template <int kShift, class Finish>
  void interpolate(const int* __restrict above, const WindowPosition position, i16* __restrict to,
                   const Finish& finish) const {
    const int* below = above + stride_;
    for (int i = 0, count = count_; i < count; ++i) {
      const int sum = above[i] * position.weights[0] + above[i + 1] * position.weights[1] +
                      below[i] * position.weights[2] + below[i + 1] * position.weights[3];
      to[i] = static_cast<i16>(finish((sum + (1 << (kShift - 1))) >> kShift, i));
    }
  }

  void subtract(const Level& level, const WindowPosition& position) {
    load(level, {position.x, position.y}, window_ + 1);
    interpolate<kSampleShift>(
        pixels_.data(), position, differences_.data(),
        [samples = samples_.data()](int value, int i) { return value - samples[i]; });
  }

  int window_;
  int stride_;
  int count_;
  const u8* loaded_ = nullptr;
  int loaded_rows_ = 0;
  std::vector<int> pixels_;
  std::vector<int> pixel_dx_;  // The gradients at integer positions.
  std::vector<int> pixel_dy_;
  std::vector<i16> window_mask_;  // All ones within the window, and 0 in the padding.
  std::vector<i16> samples_;
  std::vector<i16> x_;
  std::vector<i16> y_;
  std::vector<i16> differences_;
};

PIXRUSH_VECTORIZED void track_range(const FlowJob& job, u32 first, u32 end, FlatWindow& window,
                                    const FlowSettings& settings) {
  for (u32 i = first; i < end; ++i) {
    job.store(i, job.track(window, i, settings, {}), {});
  }
}

}  // namespace

void track_on_cpu(std::span<const FlowJob> jobs, const FlowSettings& settings, const Host& host) {
  constexpr u32 kTaskPoints = 32;  // A task then takes 0.1 to 0.2 ms.
  const size_t tasks_per_job = divide_up(jobs.front().count, kTaskPoints);
  host.for_each(jobs.size() * tasks_per_job, [&](size_t task) {
    const FlowJob& job = jobs[task / tasks_per_job];
    const u32 first = task % tasks_per_job * kTaskPoints;
    FlatWindow window(settings.window);
    track_range(job, first, std::min(first + kTaskPoints, job.count), window, settings);
  });
}

}  // namespace pixrush::ops::features
