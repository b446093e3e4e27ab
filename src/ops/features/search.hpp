// Shi-Tomasi corner detection in one frame, as in OpenCV's `goodFeaturesToTrack`: the parts that
// both engines use. Host and device code share this file.
#pragma once

#include <cmath>

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/frame.hpp"

namespace pixrush::ops::features {

// The arguments form the structure tensor. They are sums of products of Sobel gradients, which are
// integers under 2^24 and so exact in any order. A pixel's score is twice the smaller eigenvalue:
// xx + yy - sqrt(discriminant).
PIXRUSH_HOST_DEVICE float discriminant(float xx, float xy, float yy) {
  return (xx - yy) * (xx - yy) + 4 * xy * xy;
}

// Candidates are selected in descending order of key: by score, and among equal scores by later
// position in raster order.
PIXRUSH_HOST_DEVICE u64 key_of(float score, int x, int y, int width) {
  return u64{bits_as<u32>(score)} << 32 | (static_cast<u32>(y) * width + x);
}
PIXRUSH_HOST_DEVICE float score_of(u64 key) { return bits_as<float>(static_cast<u32>(key >> 32)); }

struct Pixel {
  int x;
  int y;
};

PIXRUSH_HOST_DEVICE Pixel pixel_of(u64 key, u32 width) {
  const auto index = static_cast<u32>(key);
  return {static_cast<int>(index % width), static_cast<int>(index / width)};
}

// The minimum distance between corners.
struct MinDistance {
  u64 min_squared;  // At least 1.
  int max_offset;   // The largest offset along one axis that is too close.

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_close(std::int64_t dx, std::int64_t dy) const {
    return static_cast<u64>(dx * dx + dy * dy) < min_squared;
  }
  // Returns the largest `dx` that is too close. The magnitude of `dy` must not exceed `max_offset`.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int half_width_at(std::int64_t dy) const {
    auto dx = static_cast<int>(sqrtf(static_cast<float>(min_squared - dy * dy)));
    while (is_close(dx + 1, dy)) {
      ++dx;
    }
    while (!is_close(dx, dy)) {
      --dx;
    }
    return dx;
  }
};

// A bitmap of the pixels that are too close to a selected point. The words are stored in
// column-major order, so that a disc touches few cache lines.
struct ExclusionMask {
  u32* words;
  int width;
  int height;

  PIXRUSH_HOST_DEVICE static size_t words_for(const Rows& frame) {
    return divide_up<size_t>(frame.width, 32) * frame.height;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32* word_of(int x, int y) const {
    return words + static_cast<size_t>(x / 32) * height + y;
  }
  // Sets the pixels from `first` to `last` inclusive, clipped to the frame.
  PIXRUSH_HOST_DEVICE void set_row(int first, int last, int y) const {
    if (y < 0 || y >= height) {
      return;
    }
    const int end = last < width ? last + 1 : width;
    for (int x = first > 0 ? first : 0; x < end; x = (x | 31) + 1) {
      const u32 bits = ~0U << (x & 31) & (end > (x | 31) ? ~0U : (1U << (end & 31)) - 1);
#ifdef __CUDA_ARCH__
      atomicOr(word_of(x, y), bits);
#else
      *word_of(x, y) |= bits;
#endif
    }
  }
  // Sets every `step`th row of the open disc around a point of the frame, starting at the disc's
  // row `first`.
  PIXRUSH_HOST_DEVICE void set_disc(Point center, float radius, int first, int step) const {
    const int top = clamp_to(static_cast<int>(center.y - radius), height - 1);
    const int bottom = clamp_to(static_cast<int>(center.y + radius), height - 1);
    for (int y = top + first; y <= bottom; y += step) {
      const float dy = static_cast<float>(y) - center.y;
      if (const float squared_half = radius * radius - dy * dy; squared_half > 0) {
        const float half = sqrtf(squared_half);
        set_row(static_cast<int>(floorf(center.x - half)) + 1,
                static_cast<int>(ceilf(center.x + half)) - 1, y);
      }
    }
  }
};

struct CornerSettings {
  u32 max_corners;
  float quality;
  MinDistance min_distance;
};

// Pixels on the frame's edge have scores, but only interior pixels can be corners.
PIXRUSH_HOST_DEVICE size_t max_candidates(const Rows& frame) {
  return frame.width < 3 || frame.height < 3
             ? 0
             : static_cast<size_t>(frame.width - 2) * (frame.height - 2);
}

// ---- On the GPU

// These counters are cleared before each search.
struct SearchCounters {
  u32 best_score;  // The bits of a float.
  u32 candidates;
  u32 survivors;      // The number of candidates that suppress_candidates() has kept.
  u32 needs_retry;    // Whether a tile has given up in the first launch of suppress_candidates().
  u32 has_undecided;  // If this is 0, no two survivors are too close.
  u32 num_tracked;    // The number of a tracker's surviving points, which come first in the result.
};

// The place of a tile's candidates among the keys.
struct alignas(8) TileKeys {
  u32 first;
  u32 count;
};

struct Search {
  Frame frame;
  gpu::Offset<SearchCounters> counters{};
  gpu::Offset<u32> mask{};
  // Two buffers of max_candidates() keys. The candidates start in the second and the survivors in
  // the first, and the merges of the sort alternate between them.
  gpu::Offset<u64> keys{};
  gpu::Offset<TileKeys> tile_keys{};
  Point* points;
  int* count;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u64* key_buffer(u32 merges, gpu::Workspace workspace) const {
    return workspace[keys] + merges % 2 * max_candidates(frame.rows);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE ExclusionMask mask_in(gpu::Workspace workspace) const {
    return {workspace[mask], frame.rows.width, frame.rows.height};
  }
};

using Searches = gpu::BatchParams<Search>;

// A block scores one tile, and finds the candidates in the tile's interior.
constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;

PIXRUSH_HOST_DEVICE u32 tiles_per_row(const Rows& frame) {
  return divide_up(frame.width - 2, kTileWidth - 2);
}
inline size_t tiles_of(const Rows& frame) {
  return max_candidates(frame) == 0
             ? 0
             : size_t{tiles_per_row(frame)} * divide_up(frame.height - 2, kTileHeight - 2);
}

// Each block sorts a run of keys, and each merge joins kMergeWays runs. A wider merge would cost
// more in probes than the launch that it saves.
constexpr u32 kRunKeys = 1024;
constexpr u32 kMergeWays = 8;

PIXRUSH_HOST_DEVICE u32 merges_for(size_t keys) {
  u32 merges = 0;
  for (size_t run = kRunKeys; run < keys; run *= kMergeWays) {
    ++merges;
  }
  return merges;
}

struct SearchLaunch {
  CornerSettings settings;
  Searches tiles;
  Searches frames;  // The searches, with one block each.
  u32 sort_blocks;  // The number of blocks that sort each frame's keys.
  u32 merges;       // An upper bound for all frames. Only the GPU knows how many are needed.
};

PIXRUSH_NEEDS_CUDA(void find_candidates(const SearchLaunch& params, gpu::Workspace workspace,
                                        Stream stream));
PIXRUSH_NEEDS_CUDA(void suppress_candidates(const SearchLaunch& params, gpu::Workspace workspace,
                                            Stream stream));
PIXRUSH_NEEDS_CUDA(void sort_candidates(const SearchLaunch& params, gpu::Workspace workspace,
                                        Stream stream));
PIXRUSH_NEEDS_CUDA(void select_corners(const SearchLaunch& params, gpu::Workspace workspace,
                                       Stream stream));

}  // namespace pixrush::ops::features
