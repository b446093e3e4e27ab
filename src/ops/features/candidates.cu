// Scores a frame's pixels, and lists those whose score is a local maximum.
#include "gpu/device/dependent_launch.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace candidates_kernel {

// Each thread scores this many pixels of one column.
constexpr int kThreadRows = 8;
constexpr u32 kTileThreads = kTileWidth * kTileHeight / kThreadRows;
constexpr int kHalo = 2;

struct Tile {
  float gray[kTileHeight + 2 * kHalo][kTileWidth + 2 * kHalo];
  float scores[kTileHeight][kTileWidth];
  u32 best_score;
  u32 candidates;
  u32 first_candidate;
};

// A single reflection reaches all pixels that a score within the frame depends on.
__device__ __forceinline__ int reflect_once(int index, int size) {
  const int positive = max(index, -index);
  return max(min(positive, 2 * (size - 1) - positive), 0);
}

__device__ __forceinline__ void load_gray(Tile& tile, const Frame& frame, Mode mode, Pixel origin) {
  constexpr u32 kWidth = kTileWidth + 2 * kHalo;
  constexpr u32 kPixels = kWidth * (kTileHeight + 2 * kHalo);
  constexpr u32 kLoads = divide_up(kPixels, kTileThreads);
  u32 gray[kLoads];
#pragma unroll
  for (u32 load = 0; load < kLoads; ++load) {
    const u32 i = load * kTileThreads + threadIdx.x;
    const int x = reflect_once(origin.x - kHalo + i % kWidth, frame.rows.width);
    const int y = reflect_once(origin.y - kHalo + i / kWidth, frame.rows.height);
    gray[load] = gray_of(frame.pixel(x, y), mode);
  }
#pragma unroll
  for (u32 load = 0; load < kLoads; ++load) {
    if (const u32 i = load * kTileThreads + threadIdx.x; i < kPixels) {
      tile.gray[i / kWidth][i % kWidth] = static_cast<float>(gray[load]);
    }
  }
}

struct Products {
  float xx;
  float xy;
  float yy;
};

// The border rule applies to the products of gradients. Reflecting the pixels instead gives the
// same products, except for the sign of one gradient, which this factor corrects.
__device__ __forceinline__ float mirror_sign(int index, int size) {
  return static_cast<u32>(index) < static_cast<u32>(size) ? 1.0F : -1.0F;
}

// Scores kThreadRows pixels downwards from `in_tile`, and returns the best score. Pixels outside
// the frame score 0.
__device__ __forceinline__ float score_column(Tile& tile, const Rows& frame, Pixel origin,
                                              Pixel in_tile) {
  const Pixel first{origin.x + in_tile.x, origin.y + in_tile.y};
  float differences[kThreadRows + 4][3];
  float sums[kThreadRows + 4][3];
  Products rows[kThreadRows + 2] = {};
  float best = 0;
#pragma unroll
  for (int row = 0; row < kThreadRows + 4; ++row) {
    const float* gray = &tile.gray[in_tile.y + row][in_tile.x];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      differences[row][i] = gray[i + 2] - gray[i];
      sums[row][i] = __fmaf_rn(2, gray[i + 1], gray[i] + gray[i + 2]);
    }
  }
#pragma unroll
  for (int row = 0; row < kThreadRows + 2; ++row) {
    Products& sum = rows[row];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const float dx =
          __fmaf_rn(2, differences[row + 1][i], differences[row][i] + differences[row + 2][i]);
      const float dy = sums[row + 2][i] - sums[row][i];
      const float signed_dy = i == 1 ? dy : dy * mirror_sign(first.x + i - 1, frame.width);
      sum = {__fmaf_rn(dx, dx, sum.xx), __fmaf_rn(dx, signed_dy, sum.xy),
             __fmaf_rn(dy, dy, sum.yy)};
    }
    sum.xy *= mirror_sign(first.y + row - 1, frame.height);
  }
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const float xx = rows[row].xx + rows[row + 1].xx + rows[row + 2].xx;
    const float xy = rows[row].xy + rows[row + 1].xy + rows[row + 2].xy;
    const float yy = rows[row].yy + rows[row + 1].yy + rows[row + 2].yy;
    const bool is_inside = first.x < frame.width && first.y + row < frame.height;
    // sqrtf(0) takes a slow path. The root of a tiny number changes no positive score.
    const float root = sqrtf(fmaxf(discriminant(xx, xy, yy), 0x1p-80F));
    const float score = is_inside ? xx + yy - root : 0;
    tile.scores[in_tile.y + row][in_tile.x] = score;
    best = fmaxf(best, score);
  }
  return best;
}

// Non-maximum suppression: returns a bit for each of the thread's rows whose score is above
// `threshold` and not below that of any neighbour.
__device__ __forceinline__ u32 find_peaks(const Tile& tile, const Rows& frame, Pixel origin,
                                          Pixel in_tile, float threshold) {
  if (in_tile.x == 0 || in_tile.x >= min(kTileWidth, frame.width - origin.x) - 1) {
    return 0;
  }
  const int end = min(kTileHeight, frame.height - origin.y) - 1;
  float row_max[kThreadRows + 2];
#pragma unroll
  for (int row = 0; row < kThreadRows + 2; ++row) {
    const float* scores = &tile.scores[clamp_to(in_tile.y + row - 1, kTileHeight - 1)][in_tile.x];
    row_max[row] = fmaxf(fmaxf(scores[-1], scores[0]), scores[1]);
  }
  u32 peaks = 0;
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const int y = in_tile.y + row;
    const float score = tile.scores[y][in_tile.x];
    const float local_max = fmaxf(fmaxf(row_max[row], row_max[row + 1]), row_max[row + 2]);
    peaks |= y > 0 && y < end && score > threshold && score == local_max ? 1U << row : 0;
  }
  return peaks;
}

// The frame's best score is not known yet, but the best so far already rules out many candidates.
// The weak end of the list therefore depends on timing, but the selected corners do not.
__global__ void __launch_bounds__(kTileThreads)
    score_tiles(gpu::DependentLaunch start, const __grid_constant__ Searches batch, float quality,
                gpu::Workspace workspace) {
  start.wait();
  const auto [search, block] = batch.locate(workspace, blockIdx.x);
  const Rows& frame = search.frame.rows;
  const Pixel origin{static_cast<int>(block % tiles_per_row(frame)) * (kTileWidth - 2),
                     static_cast<int>(block / tiles_per_row(frame)) * (kTileHeight - 2)};
  const Pixel in_tile{static_cast<int>(threadIdx.x % kTileWidth),
                      static_cast<int>(threadIdx.x / kTileWidth) * kThreadRows};
  Tile& tile = gpu::shared<Tile>();
  SearchCounters* counters = workspace[search.counters];
  if (threadIdx.x == 0) {
    tile.best_score = __ldcg(&counters->best_score);
    tile.candidates = 0;
  }
  // With a constant mode, all loads are in flight at once.
  if (search.frame.mode == Mode::gray) {
    load_gray(tile, search.frame, Mode::gray, origin);
  } else if (search.frame.mode == Mode::rgb) {
    load_gray(tile, search.frame, Mode::rgb, origin);
  } else {
    load_gray(tile, search.frame, search.frame.mode, origin);
  }
  __syncthreads();
  atomicMax(&tile.best_score, __float_as_uint(score_column(tile, frame, origin, in_tile)));
  __syncthreads();
  u32 peaks = find_peaks(tile, frame, origin, in_tile, __uint_as_float(tile.best_score) * quality);
  const u32 before = peaks != 0 ? atomicAdd(&tile.candidates, static_cast<u32>(__popc(peaks))) : 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicMax(&counters->best_score, tile.best_score);
    tile.first_candidate = atomicAdd(&counters->candidates, tile.candidates);
    workspace[search.tile_keys][block] = {tile.first_candidate, tile.candidates};
  }
  __syncthreads();
  for (u64* key = search.key_buffer(1, workspace) + tile.first_candidate + before; peaks != 0;
       peaks &= peaks - 1) {
    const int y = in_tile.y + __ffs(static_cast<int>(peaks)) - 1;
    *key++ = key_of(tile.scores[y][in_tile.x], origin.x + in_tile.x, origin.y + y, frame.width);
  }
}

}  // namespace candidates_kernel

void find_candidates(const SearchLaunch& params, gpu::Workspace workspace, Stream stream) {
  using namespace candidates_kernel;
  gpu::launch_dependent(score_tiles, gpu::user_stream_grid(params.tiles.blocks, kTileThreads),
                        stream, params.tiles, params.settings.quality, workspace);
}

}  // namespace pixrush::ops::features
