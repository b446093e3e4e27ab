// The distance between two images, as both engines compute it.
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
    const auto magnitude = static_cast<u32>(difference < 0 ? -difference : difference);
    return kMetric == Metric::squared ? magnitude * magnitude : magnitude;
  } else {
    const double magnitude = __builtin_fabs(double{to_float(a)} - double{to_float(b)});
    return kMetric == Metric::squared ? magnitude * magnitude : magnitude;
  }
}

// Combines two partial results. A NaN propagates.
template <class Total>
PIXRUSH_HOST_DEVICE Total combined(Metric metric, Total a, Total b) {
  if (metric != Metric::largest) {
    return a + b;
  }
  return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
}

// An image and its target, as one long row if both are packed. `rows` is 0 if either is missing.
struct Comparison {
  const u8* image;
  const u8* target;
  size_t image_pitch_bytes;
  size_t target_pitch_bytes;
  size_t row_bytes;
  u32 rows;
  u32 index;  // The index of the score.

  // A run is the work of one warp, or of one CPU loop. Its sum of squared bytes fits in 32 bits.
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
    const size_t runs_per_row = divide_up(row_bytes, kRunBytes);
    const size_t y = rows == 1 ? 0 : number / runs_per_row;
    const size_t first = (number - y * runs_per_row) * kRunBytes;
    return {image + y * image_pitch_bytes + first, target + y * target_pitch_bytes + first,
            static_cast<u32>(row_bytes - first < kRunBytes ? row_bytes - first : kRunBytes)};
  }
};

constexpr u32 kRunsPerBlock = 8;

PIXRUSH_HOST_DEVICE size_t blocks_of(const Comparison& comparison) {
  return comparison.rows == 0 ? 1 : divide_up(comparison.runs(), kRunsPerBlock);
}

// The comparisons of one launch, which have the same sample type.
struct ComparisonBatch {
  gpu::BatchParams<Comparison> items;
  DType dtype;
  Metric metric;
  gpu::Offset<u64> totals;   // One partial result for each block.
  gpu::Offset<u32> arrived;  // For each score, a count of finished blocks that starts at 0.
  double* scores;
};

PIXRUSH_NEEDS_CUDA(void measure_distances(const ComparisonBatch& batch, gpu::Workspace workspace,
                                          Stream stream));

}  // namespace pixrush::ops::filters
