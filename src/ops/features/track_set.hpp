// A tracker's points from one frame to the next. For host and device.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/flow.hpp"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {

using Id = std::int64_t;

// The living points come first, by rising id. The others are NaN, which flow passes over, so nobody
// need know how many live.
struct TrackSet {
  Id* next_id;
  Id* ids;
  Point* points;

  static size_t bytes_for(size_t most) { return sizeof(Id) + most * (sizeof(Id) + sizeof(Point)); }
  static TrackSet in(void* memory, size_t most) {
    auto* first = static_cast<Id*>(memory);
    return {first, first + 1, reinterpret_cast<Point*>(first + 1 + most)};
  }
};

struct Renewal {
  TrackSet track_set;
  PyramidShape shape;
  FlowJob flow;  // Of the roster's points. Without a frame before it has no levels, and finds none.
  u32 most;
  float max_residual;
  float radius;  // That a living point claims.
  u8* kept_pyramid;
  Id* ids;  // The result's, whose other parts the search has.
  Search search;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool survives(u32 index, gpu::Workspace workspace) const {
    if (index >= most) {
      return false;
    }
    const Point point = flow.moved.in(workspace)[index];
    const float residual = flow.residuals.in(workspace)[index];
    return flow.found.in(workspace)[index] != 0 && residual <= max_residual && point.x >= 0 &&
           point.y >= 0 && point.x <= static_cast<float>(shape.width - 1) &&
           point.y <= static_cast<float>(shape.height - 1);
  }
};

// Before the search: moves the survivors to the front, and claims the pixels around them.
PIXRUSH_NEEDS_CUDA(void sift_points(const Renewal& job, gpu::Workspace workspace, Stream stream));
// After it: names the new points, and keeps them and the pyramid for the next frame.
PIXRUSH_NEEDS_CUDA(void keep_frame(const Renewal& job, int multiprocessors,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::features
