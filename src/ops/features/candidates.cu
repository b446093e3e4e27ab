// From a frame to a sorted list of the pixels whose score is a peak.
#include "gpu/device/kernel.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace candidates_kernel {

// A thread scores so many pixels of one column.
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

// One reflection reaches all pixels that a score in the frame depends on.
__device__ __forceinline__ int near_reflection(int place, int size) {
  const int positive = max(place, -place);
  return max(min(positive, 2 * (size - 1) - positive), 0);
}

__device__ __forceinline__ void load_gray(Tile& tile, const Frame& frame, Mode mode, Pixel origin) {
  constexpr u32 kWidth = kTileWidth + 2 * kHalo;
  constexpr u32 kPixels = kWidth * (kTileHeight + 2 * kHalo);
  constexpr u32 kTurns = divide_up(kPixels, kTileThreads);
  u32 gray[kTurns];
#pragma unroll
  for (u32 turn = 0; turn < kTurns; ++turn) {
    const u32 i = turn * kTileThreads + threadIdx.x;
    const int x = near_reflection(origin.x - kHalo + i % kWidth, frame.rows.width);
    const int y = near_reflection(origin.y - kHalo + i / kWidth, frame.rows.height);
    gray[turn] = gray_of(frame.pixel(x, y), mode);
  }
#pragma unroll
  for (u32 turn = 0; turn < kTurns; ++turn) {
    if (const u32 i = turn * kTileThreads + threadIdx.x; i < kPixels) {
      tile.gray[i / kWidth][i % kWidth] = static_cast<float>(gray[turn]);
    }
  }
}

struct Products {
  float xx;
  float xy;
  float yy;
};

// It is the products that are reflected at the border. Reflected pixels give the same, but for the
// sign of one gradient.
__device__ __forceinline__ float mirror_sign(int place, int size) {
  return static_cast<u32>(place) < static_cast<u32>(size) ? 1.0F : -1.0F;
}

// Scores the column from `own` of the tile down, and returns its best. Outside the frame it is 0.
__device__ __forceinline__ float score_column(Tile& tile, const Rows& frame, Pixel origin,
                                              Pixel own) {
  const Pixel first{origin.x + own.x, origin.y + own.y};
  float slopes[kThreadRows + 4][3];
  float sums[kThreadRows + 4][3];
  Products rows[kThreadRows + 2] = {};
  float best = 0;
#pragma unroll
  for (int row = 0; row < kThreadRows + 4; ++row) {
    const float* gray = &tile.gray[own.y + row][own.x];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      slopes[row][i] = gray[i + 2] - gray[i];
      sums[row][i] = __fmaf_rn(2, gray[i + 1], gray[i] + gray[i + 2]);
    }
  }
#pragma unroll
  for (int row = 0; row < kThreadRows + 2; ++row) {
    Products& sum = rows[row];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const float dx = __fmaf_rn(2, slopes[row + 1][i], slopes[row][i] + slopes[row + 2][i]);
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
    // The root of 0 takes a slow path. That of a tiny number changes no positive score.
    const float spread = sqrtf(fmaxf(squared_spread(xx, xy, yy), 0x1p-80F));
    const float score = is_inside ? xx + yy - spread : 0;
    tile.scores[own.y + row][own.x] = score;
    best = fmaxf(best, score);
  }
  return best;
}

// A bit for each row of the column whose score is above `least`, and under none of its neighbours'.
__device__ __forceinline__ u32 find_peaks(const Tile& tile, const Rows& frame, Pixel origin,
                                          Pixel own, float least) {
  if (own.x == 0 || own.x >= min(kTileWidth, frame.width - origin.x) - 1) {
    return 0;
  }
  const int end = min(kTileHeight, frame.height - origin.y) - 1;
  float highest[kThreadRows + 2];
#pragma unroll
  for (int row = 0; row < kThreadRows + 2; ++row) {
    const float* scores = &tile.scores[clamp_to(own.y + row - 1, kTileHeight - 1)][own.x];
    highest[row] = fmaxf(fmaxf(scores[-1], scores[0]), scores[1]);
  }
  u32 peaks = 0;
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const int y = own.y + row;
    const float score = tile.scores[y][own.x];
    const float around = fmaxf(fmaxf(highest[row], highest[row + 1]), highest[row + 2]);
    peaks |= y > 0 && y < end && score > least && score == around ? 1U << row : 0;
  }
  return peaks;
}

// The best score is not known yet, but the best so far already rules out many. So the list's end
// depends on timing, and what is selected does not.
__global__ void __launch_bounds__(kTileThreads)
    score_tiles(const __grid_constant__ Searches all, float quality, gpu::Workspace workspace) {
  const auto [search, block] = all.share(workspace, blockIdx.x);
  const Rows& frame = search.frame.rows;
  const Pixel origin{static_cast<int>(block % tiles_across(frame)) * (kTileWidth - 2),
                     static_cast<int>(block / tiles_across(frame)) * (kTileHeight - 2)};
  const Pixel own{static_cast<int>(threadIdx.x % kTileWidth),
                  static_cast<int>(threadIdx.x / kTileWidth) * kThreadRows};
  Tile& tile = gpu::shared<Tile>();
  Tally* tally = workspace[search.tally];
  if (threadIdx.x == 0) {
    tile.best_score = __ldcg(&tally->best_score);
    tile.candidates = 0;
  }
  // With the mode known, all loads are in flight at once.
  if (search.frame.mode == Mode::gray) {
    load_gray(tile, search.frame, Mode::gray, origin);
  } else if (search.frame.mode == Mode::rgb) {
    load_gray(tile, search.frame, Mode::rgb, origin);
  } else {
    load_gray(tile, search.frame, search.frame.mode, origin);
  }
  __syncthreads();
  atomicMax(&tile.best_score, __float_as_uint(score_column(tile, frame, origin, own)));
  __syncthreads();
  u32 peaks = find_peaks(tile, frame, origin, own, __uint_as_float(tile.best_score) * quality);
  const u32 before = peaks != 0 ? atomicAdd(&tile.candidates, static_cast<u32>(__popc(peaks))) : 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicMax(&tally->best_score, tile.best_score);
    tile.first_candidate = atomicAdd(&tally->candidates, tile.candidates);
  }
  __syncthreads();
  for (u64* key = search.list(0, workspace) + tile.first_candidate + before; peaks != 0;
       peaks &= peaks - 1) {
    const int y = own.y + __ffs(static_cast<int>(peaks)) - 1;
    *key++ = key_of(tile.scores[y][own.x], origin.x + own.x, origin.y + y, frame.width);
  }
}

constexpr u32 kSortThreads = kRunKeys / 2;

struct Run {
  u64 keys[kRunKeys];
};

// Bitonic. A warp's pairs stay within its own 64 keys once they are near enough.
__device__ __forceinline__ void sort_run(Run& run) {
  for (u32 size = 2; size <= kRunKeys; size *= 2) {
    for (u32 distance = size / 2; distance > 0; distance /= 2) {
      if (distance >= gpu::kWarpSize) {
        __syncthreads();
      } else {
        __syncwarp();
      }
      const u32 first = 2 * threadIdx.x - (threadIdx.x & (distance - 1));
      const u64 a = run.keys[first];
      const u64 b = run.keys[first + distance];
      if ((a < b) == ((first & size) == 0)) {
        run.keys[first] = b;
        run.keys[first + distance] = a;
      }
    }
  }
  __syncthreads();
}

__global__ void __launch_bounds__(kSortThreads)
    sort_runs(const __grid_constant__ Searches each, u32 sorters, gpu::Workspace workspace) {
  const Search search = each.share(workspace, blockIdx.x / sorters).item;
  const u32 count = workspace[search.tally]->candidates;
  u64* keys = search.list(0, workspace);
  Run& run = gpu::shared<Run>();
  for (u32 first = blockIdx.x % sorters * kRunKeys; first < count; first += sorters * kRunKeys) {
    for (u32 i = threadIdx.x; i < kRunKeys; i += kSortThreads) {
      run.keys[i] = first + i < count ? keys[first + i] : 0;
    }
    __syncthreads();
    sort_run(run);
    for (u32 i = threadIdx.x; i < min(kRunKeys, count - first); i += kSortThreads) {
      keys[first + i] = run.keys[i];
    }
  }
}

// No two keys are equal, so a key's place is the number of greater ones in the runs that are
// joined.
__global__ void __launch_bounds__(kSortThreads)
    merge_runs(const __grid_constant__ Searches each, u32 sorters, u32 merge, u32 run,
               gpu::Workspace workspace) {
  const Search search = each.share(workspace, blockIdx.x / sorters).item;
  const u32 count = workspace[search.tally]->candidates;
  if (run >= count) {
    return;
  }
  const u64* from = search.list(merge, workspace);
  for (u32 i = blockIdx.x % sorters * kSortThreads + threadIdx.x; i < count;
       i += sorters * kSortThreads) {
    const u64 key = from[i];
    const u32 first = i & ~(run * kMergeWays - 1);
    u32 greater[kMergeWays] = {};
    for (u32 step = run; step > 0; step /= 2) {
#pragma unroll
      for (u32 way = 0; way < kMergeWays; ++way) {
        const u32 more = greater[way] + step;
        const u32 probe = first + way * run + more - 1;
        const u64 other = more <= run && probe < count ? __ldg(from + probe) : 0;
        greater[way] = other > key ? more : greater[way];
      }
    }
    u32 place = first;
#pragma unroll
    for (const u32 some : greater) {
      place += some;
    }
    search.list(merge + 1, workspace)[place] = key;
  }
}

}  // namespace candidates_kernel

void find_candidates(const SearchLaunch& all, gpu::Workspace workspace, Stream stream) {
  using namespace candidates_kernel;
  gpu::launch(score_tiles, gpu::callers_grid(all.tiles.blocks, kTileThreads), stream, all.tiles,
              all.settings.quality, workspace);
  const gpu::Grid grid = gpu::callers_grid(all.each.blocks * all.sorters, kSortThreads);
  gpu::launch(sort_runs, grid, stream, all.each, all.sorters, workspace);
  for (u32 merge = 0, run = kRunKeys; merge < all.merges; ++merge, run *= kMergeWays) {
    gpu::launch(merge_runs, grid, stream, all.each, all.sorters, merge, run, workspace);
  }
}

}  // namespace pixrush::ops::features
