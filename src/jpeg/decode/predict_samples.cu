// Turns a lossless plane's differences into its samples, in place.
//
// A thread goes down a few columns, a step behind its left neighbour. So the row above is in its
// registers, and only the samples at its right edge are handed on.
#include "gpu/intrinsics.cuh"
#include "jpeg/decode/job.hpp"
#include "jpeg/prediction.hpp"

namespace pixrush::jpeg {
namespace {

// A wider picture takes several passes.
constexpr u32 kThreads = 256;

struct Edges {
  u16 of[2][kThreads][kPredictedRows];
};

// The samples of a thread's columns in one row, after the one to their left.
struct Row {
  int samples[1 + kRunPixels];

  // From the row above. `first_guess` takes the place of the first column's prediction, unless it
  // is negative.
  template <int kPredictor>
  __device__ __forceinline__ uint4 advance(uint4 differences, int left, int first_guess) {
    const u32 pairs[] = {differences.x, differences.y, differences.z, differences.w};
    int above_left = samples[0];
    samples[0] = left;
#pragma unroll
    for (u32 x = 0; x < kRunPixels; ++x) {
      const int above = samples[x + 1];
      const int guess = x == 0 && first_guess >= 0
                            ? first_guess
                            : predict(kPredictor, samples[x], above, above_left);
      samples[x + 1] = static_cast<int>((guess + (pairs[x / 2] >> 16 * (x % 2))) & 0xFFFF);
      above_left = above;
    }
    return {gpu::half_words(samples[1], samples[2]), gpu::half_words(samples[3], samples[4]),
            gpu::half_words(samples[5], samples[6]), gpu::half_words(samples[7], samples[8])};
  }
};

struct Tile {
  uint4 rows[kPredictedRows];
  u16 lefts[kPredictedRows];
};

template <int kPredictor>
__device__ __forceinline__ void predict_columns(const Job& job, const Scan& scan,
                                                const Plane& plane, u32 first_run, int middle) {
  auto& edges = gpu::shared<Edges>();
  const u32 height = plane.last_y + 1;
  const u32 runs = min(divide_up(scan.mcus_across, kRunPixels) - first_run, kThreads);
  const u32 tiles = threadIdx.x < runs ? divide_up(height, kPredictedRows) : 0;
  const u32 run = first_run + threadIdx.x;
  const u32 interval_rows = scan.mcus_per_segment / scan.mcus_across;
  const auto load = [&](u32 index) {
    Tile tile{};
#pragma unroll
    for (u32 i = 0; i < kPredictedRows; ++i) {
      const u32 y = index * kPredictedRows + i;
      if (index < tiles && y < height) {
        const uint4* from = plane.row<uint4>(job.workspace, static_cast<int>(y)) + run;
        tile.rows[i] = *from;
        tile.lefts[i] = threadIdx.x == 0 && run > 0 ? reinterpret_cast<const u16*>(from)[-1] : 0;
      }
    }
    return tile;
  };

  Row row{};
  u32 rows_to_restart = 0;
  Tile coming = load(0 - threadIdx.x);
  for (u32 step = 0; step < divide_up(height, kPredictedRows) + runs - 1; ++step) {
    const u32 index = step - threadIdx.x;
    const Tile tile = coming;
    coming = load(index + 1);
#pragma unroll
    for (u32 i = 0; i < kPredictedRows; ++i) {
      const u32 y = index * kPredictedRows + i;
      if (index >= tiles || y >= height) {
        break;
      }
      const int left = threadIdx.x == 0 ? tile.lefts[i] : edges.of[step % 2][threadIdx.x - 1][i];
      plane.row<uint4>(job.workspace, static_cast<int>(y))[run] =
          rows_to_restart == 0
              ? row.advance<1>(tile.rows[i], left, run == 0 ? middle : -1)
              : row.advance<kPredictor>(tile.rows[i], left, run == 0 ? row.samples[1] : -1);
      edges.of[1 - step % 2][threadIdx.x][i] = static_cast<u16>(row.samples[kRunPixels]);
      rows_to_restart = (rows_to_restart == 0 ? interval_rows : rows_to_restart) - 1;
    }
    __syncthreads();
  }
}

template <int... kPredictors>
__device__ __forceinline__ void predict_plane(const Job& job, const Scan& scan, const Plane& plane,
                                              int middle) {
  for (u32 run = 0; run * kRunPixels < scan.mcus_across; run += kThreads) {
    ((scan.predictor == kPredictors ? predict_columns<kPredictors>(job, scan, plane, run, middle)
                                    : void()),
     ...);
  }
}

// One block for each component of a scan.
__global__ void __launch_bounds__(kThreads) predict_planes(Job job) {
  const gpu::Task task = job[job.predictions.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const Planes& planes = job[job.pictures][scan.picture].planes;
  const Plane plane = planes.of[scan.component_of(task.index)];
  predict_plane<1, 2, 3, 4, 5, 6, 7>(job, scan, plane, first_prediction(planes.bits, plane.shift));
}

}  // namespace

void predict_samples(const Job& job, Stream stream) {
  gpu::launch(predict_planes, {job.predictions.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg
