// The distance between two images, as both engines work it out.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/filters.hpp"

namespace pixrush::ops::filters {

// Integers are summed exactly.
template <class Sample>
using TotalOf = std::conditional_t<std::is_integral_v<Sample>, u64, double>;

template <Metric kMetric, class Sample>
PIXRUSH_HOST_DEVICE auto distance_between(Sample a, Sample b) {
  if constexpr (std::is_integral_v<Sample>) {
    const int difference = a - b;
    const auto size = static_cast<u32>(difference < 0 ? -difference : difference);
    return kMetric == Metric::squared ? size * size : size;
  } else {
    const double size = __builtin_fabs(double{to_float(a)} - double{to_float(b)});
    return kMetric == Metric::squared ? size * size : size;
  }
}

// A NaN stays.
template <class Total>
PIXRUSH_HOST_DEVICE Total combined(Metric metric, Total a, Total b) {
  if (metric != Metric::largest) {
    return a + b;
  }
  return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
}

// Two images, which are one long row if both are packed. No rows stand for a missing image.
struct Comparison {
  const u8* image;
  const u8* target;
  size_t image_pitch_bytes;
  size_t target_pitch_bytes;
  size_t row_bytes;
  u32 rows;
  u32 index;  // Of its score.

  // What a warp takes, and on the CPU a loop whose sum of squared bytes fits a word.
  static constexpr size_t kRunBytes = 4096;

  struct Run {
    const u8* image;
    const u8* target;
    u32 bytes;
  };
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t runs() const {
    return rows * divide_up(row_bytes, kRunBytes);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE Run run(size_t number) const {
    const size_t across = divide_up(row_bytes, kRunBytes);
    const size_t y = rows == 1 ? 0 : number / across;
    const size_t first = (number - y * across) * kRunBytes;
    return {image + y * image_pitch_bytes + first, target + y * target_pitch_bytes + first,
            static_cast<u32>(row_bytes - first < kRunBytes ? row_bytes - first : kRunBytes)};
  }
};

constexpr u32 kRunsInABlock = 8;

PIXRUSH_HOST_DEVICE size_t blocks_of(const Comparison& comparison) {
  return comparison.rows == 0 ? 1 : divide_up(comparison.runs(), kRunsInABlock);
}

// All of one type.
struct Comparisons {
  gpu::BatchParams<Comparison> items;
  DType dtype;
  Metric metric;
  gpu::Offset<u64> totals;   // One for each block.
  gpu::Offset<u32> arrived;  // A zero for each score.
  double* scores;
};

PIXRUSH_NEEDS_CUDA(void measure_distances(const Comparisons& all, gpu::Workspace workspace,
                                          Stream stream));

}  // namespace pixrush::ops::filters
