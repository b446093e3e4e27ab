// The points that a tracker carries from one frame to the next. Host and device code share this
// file.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/flow.hpp"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {

using Id = std::int64_t;

// The tracked points come first, in ascending order of id. The other slots hold NaN, which optical
// flow skips, so the host need not know how many points are tracked.
struct TrackSet {
  Id* next_id;
  Id* ids;
  Point* points;

  static size_t bytes_for(size_t max_points) {
    return sizeof(Id) + max_points * (sizeof(Id) + sizeof(Point));
  }
  static TrackSet in(void* memory, size_t max_points) {
    auto* first = static_cast<Id*>(memory);
    return {first, first + 1, reinterpret_cast<Point*>(first + 1 + max_points)};
  }
};

struct TrackerJob {
  TrackSet track_set;
  PyramidShape shape;
  // The flow of the track set's points. Without a previous frame it has no levels, and finds no
  // point.
  FlowJob flow;
  u32 max_points;
  float max_residual;
  float radius;  // New corners stay this far from each tracked point.
  u8* saved_pyramid;
  Id* ids;  // The ids of the result. `search` has the result's points and count.
  Search search;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool survives(u32 index, gpu::Workspace workspace) const {
    if (index >= max_points) {
      return false;
    }
    const Point point = flow.moved.in(workspace)[index];
    const float residual = flow.residuals.in(workspace)[index];
    return flow.found.in(workspace)[index] != 0 && residual <= max_residual && point.x >= 0 &&
           point.y >= 0 && point.x <= static_cast<float>(shape.width - 1) &&
           point.y <= static_cast<float>(shape.height - 1);
  }
};

// Runs before the corner search. Moves the surviving points to the front, and sets the discs around
// them in the exclusion mask.
PIXRUSH_NEEDS_CUDA(void compact_tracks(const TrackerJob& job, gpu::Workspace workspace,
                                       Stream stream));
// Runs after the corner search. Writes the result's ids, and saves the points and the pyramid for
// the next frame.
PIXRUSH_NEEDS_CUDA(void save_state(const TrackerJob& job, int multiprocessors,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::features
