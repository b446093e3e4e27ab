// Turns a lossless plane's differences into its samples, in place, for predictors 2 to 7.
//
// The threads form a wavefront: each moves down a few columns, a step behind its left neighbour. So
// the row above is in its registers, and it passes on only the samples at its right edge.
#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/prediction.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {
namespace predict_samples_kernel {

// A wider image takes several passes.
constexpr u32 kThreads = 256;

struct Edges {
  u16 of[2][kThreads][kPredictedRows];
};

// The samples of a thread's columns in one row, preceded by the sample to their left.
struct Row {
  int samples[1 + kRunPixels];

  // Replaces the row above with the next row. The image's first column uses `column_prediction`.
  template <int kPredictor>
  __device__ __forceinline__ uint4 advance(uint4 differences, int left, bool is_first,
                                           int column_prediction) {
    const u32 pairs[] = {differences.x, differences.y, differences.z, differences.w};
    int above_left = samples[0];
    samples[0] = left;
#pragma unroll
    for (u32 x = 0; x < kRunPixels; ++x) {
      const int above = samples[x + 1];
      const int prediction = x == 0 && is_first
                                 ? column_prediction
                                 : predict(kPredictor, samples[x], above, above_left);
      samples[x + 1] = static_cast<int>((prediction + (pairs[x / 2] >> 16 * (x % 2))) & 0xFFFF);
      above_left = above;
    }
    return {gpu::half_words(samples[1], samples[2]), gpu::half_words(samples[3], samples[4]),
            gpu::half_words(samples[5], samples[6]), gpu::half_words(samples[7], samples[8])};
  }
};

struct Tile {
  uint4 rows[kPredictedRows];
  u16 lefts[kPredictedRows];  // The first thread of a later pass needs these samples.
};

// The columns of one thread.
struct Columns {
  gpu::Workspace memory;
  Plane plane;
  u32 run;
  u32 height;  // The height is 0 for a thread past the image's edge.

  // Returns the number of rows in tile `index`, which may lie above or below the image.
  [[nodiscard]] __device__ __forceinline__ u32 rows_in(u32 index) const {
    return index < divide_up(height, kPredictedRows)
               ? min(height - index * kPredictedRows, kPredictedRows)
               : 0;
  }
  [[nodiscard]] __device__ __forceinline__ uint4* at(u32 index, u32 i) const {
    return plane.row<uint4>(memory, static_cast<int>(index * kPredictedRows + i)) + run;
  }
  [[nodiscard]] __device__ __forceinline__ Tile load(u32 index) const {
    Tile tile{};
#pragma unroll
    for (u32 i = 0; i < kPredictedRows; ++i) {
      if (i < rows_in(index)) {
        tile.rows[i] = *at(index, i);
        tile.lefts[i] = threadIdx.x == 0 && run > 0 ? reinterpret_cast<u16*>(at(index, i))[-1] : 0;
      }
    }
    return tile;
  }
};

template <int kPredictor>
__device__ __forceinline__ void predict_columns(const Columns& columns, u32 steps,
                                                u32 interval_rows, int middle) {
  auto& edges = gpu::shared<Edges>();
  const bool is_first = columns.run == 0;
  Row row{};
  u32 rows_to_restart = 0;
  const auto advance = [&](uint4 differences, int left) {
    const bool restarts = rows_to_restart == 0;
    rows_to_restart = (restarts ? interval_rows : rows_to_restart) - 1;
    return restarts ? row.advance<1>(differences, left, is_first, middle)
                    : row.advance<kPredictor>(differences, left, is_first, row.samples[1]);
  };
  Tile prefetched = columns.load(0 - threadIdx.x);
  for (u32 step = 0; step < steps; ++step) {
    const u32 index = step - threadIdx.x;
    const Tile tile = prefetched;
    prefetched = columns.load(index + 1);
#pragma unroll
    for (u32 i = 0; i < kPredictedRows; ++i) {
      if (i >= columns.rows_in(index)) {
        break;
      }
      *columns.at(index, i) = advance(
          tile.rows[i], threadIdx.x == 0 ? tile.lefts[i] : edges.of[step % 2][threadIdx.x - 1][i]);
      edges.of[1 - step % 2][threadIdx.x][i] = static_cast<u16>(row.samples[kRunPixels]);
    }
    __syncthreads();
  }
}

template <int... kPredictors>
__device__ __forceinline__ void predict_plane(const Job& job, const Scan& scan, u32 component) {
  const Frame& frame = job[job.frames][scan.frame];
  const Plane plane = frame.planes.of[component];
  const int middle = first_prediction(frame.planes.bits, plane.shift);
  const u32 height = plane.last_y + 1;
  const u32 runs = divide_up(scan.mcus_across, kRunPixels);
  const u32 interval_rows = scan.mcus_per_segment / scan.mcus_across;
  for (u32 first = 0; first < runs; first += kThreads) {
    const u32 run = first + threadIdx.x;
    const Columns columns{job.planes_memory(frame), plane, run, run < runs ? height : 0};
    const u32 steps = divide_up(height, kPredictedRows) + min(runs - first, kThreads) - 1;
    ((scan.predictor == kPredictors
          ? predict_columns<kPredictors>(columns, steps, interval_rows, middle)
          : void()),
     ...);
  }
}

// One thread block for each component of a scan.
__global__ void __launch_bounds__(kThreads) predict_planes(Job job) {
  const gpu::Task task = job[job.predictions.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  predict_plane<2, 3, 4, 5, 6, 7>(job, scan, scan.component_of(task.index));
}

}  // namespace predict_samples_kernel

void predict_samples(const Job& job, Stream stream) {
  using namespace predict_samples_kernel;
  gpu::launch(predict_planes, {job.predictions.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg
