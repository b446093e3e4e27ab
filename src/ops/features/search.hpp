// The search for one frame's corners, as both engines take it. For host and device.
#pragma once

#include <cmath>

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/frame.hpp"

namespace pixrush::ops::features {

// The arguments are sums of products of Sobel gradients: whole numbers under 2^24, and so exact in
// any order. The score is their smaller eigenvalue, doubled. This is the square of what it lacks.
PIXRUSH_HOST_DEVICE float squared_spread(float xx, float xy, float yy) {
  return (xx - yy) * (xx - yy) + 4 * xy * xy;
}

// Candidates are taken by falling key: by score, and of equal ones the later in the raster.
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

// Which pixels are too close to each other.
struct Spacing {
  u64 min_squared;  // At least 1.
  int reach;        // Along an axis.

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_close(std::int64_t dx, std::int64_t dy) const {
    return static_cast<u64>(dx * dx + dy * dy) < min_squared;
  }
  // The largest `dx` that is close, for a `dy` within reach.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int reach_at(std::int64_t dy) const {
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

// A bit for each pixel that is too close to a point. A column of words lies in a row in memory, so
// that a disc touches few lines.
struct Claims {
  u32* words;
  int width;
  int height;

  PIXRUSH_HOST_DEVICE static size_t words_for(const Rows& frame) {
    return divide_up<size_t>(frame.width, 32) * frame.height;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32* word_of(int x, int y) const {
    return words + static_cast<size_t>(x / 32) * height + y;
  }
  // Both ends included, as far as they are in the frame.
  PIXRUSH_HOST_DEVICE void claim_row(int first, int last, int y) const {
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
  // Every `step`th row of the open disc around a point of the frame, from its `first` on.
  PIXRUSH_HOST_DEVICE void claim_disc(Point center, float radius, int first, int step) const {
    const int top = clamp_to(static_cast<int>(center.y - radius), height - 1);
    const int bottom = clamp_to(static_cast<int>(center.y + radius), height - 1);
    for (int y = top + first; y <= bottom; y += step) {
      const float dy = static_cast<float>(y) - center.y;
      if (const float left = radius * radius - dy * dy; left > 0) {
        const float half = sqrtf(left);
        claim_row(static_cast<int>(floorf(center.x - half)) + 1,
                  static_cast<int>(ceilf(center.x + half)) - 1, y);
      }
    }
  }
};

struct CornerSettings {
  u32 most;
  float quality;
  Spacing spacing;
};

// Scores count from the outermost ring on, but a corner lies within it.
PIXRUSH_HOST_DEVICE size_t max_candidates(const Rows& frame) {
  return frame.width < 3 || frame.height < 3
             ? 0
             : static_cast<size_t>(frame.width - 2) * (frame.height - 2);
}

// ---- On the GPU

// It starts as zeros.
struct Tally {
  u32 best_score;  // A float's bits.
  u32 candidates;
  u32 living;  // A tracker's points, which come first in the result.
};

struct Search {
  Frame frame;
  gpu::Offset<Tally> tally{};
  gpu::Offset<u32> claims{};
  gpu::Offset<u64> keys{};  // Two lists of max_candidates(), between which the sort moves.
  Point* points;
  int* count;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u64* list(u32 merges, gpu::Workspace workspace) const {
    return workspace[keys] + merges % 2 * max_candidates(frame.rows);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE Claims claims_in(gpu::Workspace workspace) const {
    return {workspace[claims], frame.rows.width, frame.rows.height};
  }
};

using Searches = gpu::BatchParams<Search>;

// A block scores a tile, and finds the candidates within its outermost ring.
constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;

PIXRUSH_HOST_DEVICE u32 tiles_across(const Rows& frame) {
  return divide_up(frame.width - 2, kTileWidth - 2);
}
inline size_t tiles_of(const Rows& frame) {
  return max_candidates(frame) == 0
             ? 0
             : size_t{tiles_across(frame)} * divide_up(frame.height - 2, kTileHeight - 2);
}

// Blocks sort runs of keys, and each merge joins several runs. More at once would cost more probes
// than the launch that it saves.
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
  Searches each;  // One block for each.
  u32 sorters;    // Blocks for each.
  u32 merges;     // As many as any may need. Only the GPU knows how many it does need.
};

PIXRUSH_NEEDS_CUDA(void find_candidates(const SearchLaunch& all, gpu::Workspace workspace,
                                        Stream stream));
PIXRUSH_NEEDS_CUDA(void select_corners(const SearchLaunch& all, gpu::Workspace workspace,
                                       Stream stream));

}  // namespace pixrush::ops::features
