// The parameters of point tracking, which both engines use.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/lucas_kanade.hpp"

namespace pixrush::ops::features {

// The points to track between one pair of frames.
struct FlowJob {
  PyramidShape shape;
  Region<u8> before;
  Region<u8> after;
  const Point* points;
  u32 count;
  Region<Point> moved;
  Region<u8> found;
  Region<float> residuals;

  template <class Window>
  PIXRUSH_HOST_DEVICE PointResult track(Window& window, u32 index, const FlowSettings& settings,
                                        gpu::Workspace workspace) const {
    return track_point(window, shape, before.in(workspace), after.in(workspace), points[index],
                       settings);
  }
  PIXRUSH_HOST_DEVICE void store(u32 index, const PointResult& result,
                                 gpu::Workspace workspace) const {
    moved.in(workspace)[index] = result.point;
    found.in(workspace)[index] = result.found ? 1 : 0;
    residuals.in(workspace)[index] = result.residual;
  }
};

// The threads that track one point together. Both choices give bit-identical results.
enum class ThreadGroup { thread = 1, warp = 32 };

// Each thread works on strips of the window. Three pixels and their right neighbour fill a word.
constexpr int kStripWidth = 3;

// How a group of threads divides a window into strips.
struct Strips {
  int strips_x;
  int rows;    // The height of each strip.
  int rounds;  // The largest number of strips per thread.

  PIXRUSH_HOST_DEVICE Strips(int window, ThreadGroup group)
      : strips_x(divide_up(window, kStripWidth)) {
    const int threads = static_cast<int>(group);
    rows = divide_up(window, strips_x < threads ? threads / strips_x : 1);
    rounds = divide_up(strips_x, threads);
  }

  // The gradients of this many rows take 96 registers.
  static constexpr int kMaxRowsInRegisters = 16;
  // Returns the number of words that a block needs to hold its gradients in the workspace instead.
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t words_per_block() const {
    return static_cast<size_t>(rounds) * rows * kStripWidth * static_cast<int>(ThreadGroup::warp);
  }
};

// A block is one warp, and tracks either one point or 32.
struct FlowLaunch {
  gpu::BatchParams<FlowJob, 2> jobs;
  FlowSettings settings;
  ThreadGroup group;
  // The number of blocks that loop over the work with their gradients in the workspace, or 0 if the
  // gradients are in registers.
  u32 persistent_blocks;
  gpu::Offset<u32> gradients;
};

PIXRUSH_NEEDS_CUDA(void track_points(const FlowLaunch& params, gpu::Workspace workspace,
                                     Stream stream));

}  // namespace pixrush::ops::features
