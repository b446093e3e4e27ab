// Tracking points through a video.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "pixrush/context.hpp"

namespace pixrush {

struct TrackerOptions {
  /// `max_corners` is the maximum number of points that are tracked at one time. A new point is at
  /// least `min_distance` from all others.
  CornerOptions corners{};
  TrackOptions flow{};
  /// A point is lost if its window differs from the previous frame's by more than this many levels
  /// on average, as when something hides the point.
  double max_residual = 30;
};

struct TrackedPoint {
  std::int64_t id = 0;
  float x = 0;
  float y = 0;
  constexpr bool operator==(const TrackedPoint&) const = default;
};

/// The points that are tracked in one frame, in order of id. So the new points come last.
struct PIXRUSH_API Tracks {
  Tensor ids;     ///< `max_corners` of `int64`: the ids, which count from 0, padded with -1.
  Tensor points;  ///< `max_corners` x 2 of `float32`: each point's x and y, padded with NaN.
  Tensor living;  ///< One `int32`: the number of points.

  /// Copies the tracked points to the host, after earlier work on `stream`.
  [[nodiscard]] std::vector<TrackedPoint> to_vector(Stream stream = nullptr) const;
};

/// Tracks corners from frame to frame, for one thread at a time. A tracker keeps the last frame's
/// pyramid and points on the device where its engine works, so an update on the GPU does not wait
/// for the host.
class PIXRUSH_API Tracker {
 public:
  /// Throws `invalid_argument` for an option out of range. A tracker may outlive its context.
  explicit Tracker(Context& context, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker();

  /// Tracks the points into `frame`, which is one image of `uint8` and is converted to grey. Points
  /// that are lost or leave the frame are dropped, and new corners replace them. An id is never
  /// reused. A frame whose size differs from the previous frame's ends all tracks.
  ///
  /// An update is an operator, and `run` may differ from call to call. A call with a wrong argument
  /// leaves the tracker unchanged. In a CUDA graph, each replay is an update.
  Tracks update(const ImageList& frame, const RunOptions& run = {});
  /// Ends all tracks, as at a scene cut. The next update finds new points, with new ids.
  void reset();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pixrush
