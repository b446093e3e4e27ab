// The work of following points, as both engines take it.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/lucas_kanade.hpp"

namespace pixrush::ops::features {

// One pair of frames.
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
  PIXRUSH_HOST_DEVICE Followed follow_point(Window& window, u32 index, const FlowSettings& settings,
                                            gpu::Workspace workspace) const {
    return follow(window, shape, before.in(workspace), after.in(workspace), points[index],
                  settings);
  }
  PIXRUSH_HOST_DEVICE void store(u32 index, const Followed& result,
                                 gpu::Workspace workspace) const {
    moved.in(workspace)[index] = result.point;
    found.in(workspace)[index] = result.found ? 1 : 0;
    residuals.in(workspace)[index] = result.residual;
  }
};

// How many threads follow one point. The two give the same bits.
enum class Team { thread = 1, warp = 32 };

// A thread works on strips of the window. Three pixels and the one right of them fill a word.
constexpr int kStripWidth = 3;

// How a team cuts a window into strips.
struct Strips {
  int across;
  int rows;    // Of each.
  int rounds;  // The most that one thread has.

  PIXRUSH_HOST_DEVICE Strips(int window, Team team) : across(divide_up(window, kStripWidth)) {
    const int threads = static_cast<int>(team);
    rows = divide_up(window, across < threads ? threads / across : 1);
    rounds = divide_up(across, threads);
  }

  // So many rows of gradients take 96 registers.
  static constexpr int kMaxRowsInRegisters = 16;
  // What a block needs to keep its gradients in the workspace instead.
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t words_of_block() const {
    return static_cast<size_t>(rounds) * rows * kStripWidth * static_cast<int>(Team::warp);
  }
};

// A block is one warp, which has one point or 32.
struct FlowLaunch {
  gpu::BatchParams<FlowJob, 2> jobs;
  FlowSettings settings;
  Team team;
  // Unless this is 0 and the gradients are in registers, so many blocks take turns at the work.
  u32 storing_blocks;
  gpu::Offset<u32> gradients;
};

PIXRUSH_NEEDS_CUDA(void follow_points(const FlowLaunch& all, gpu::Workspace workspace,
                                      Stream stream));

}  // namespace pixrush::ops::features
