// Following points through a video.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "pixrush/context.hpp"

namespace pixrush {

struct TrackerOptions {
  /// `max_corners` is the most points that live at one time. A new one keeps `min_distance` from
  /// all others.
  CornerOptions corners{};
  TrackOptions flow{};
  /// A point is lost if its window differs from that in the frame before by more than so many
  /// levels on average, as when something hides it.
  double max_residual = 30;
};

struct TrackedPoint {
  std::int64_t id = 0;
  float x = 0;
  float y = 0;
  constexpr bool operator==(const TrackedPoint&) const = default;
};

/// The points that live in one frame, by rising id. So the new ones come last.
struct PIXRUSH_API Tracks {
  Tensor ids;     ///< `max_corners` of `int64`, counted from 0, and then -1.
  Tensor points;  ///< `max_corners` x 2 of `float32`: x and y, and then NaN.
  Tensor living;  ///< Their number: one of `int32`.

  /// The living points on the host, after earlier work on `stream`.
  [[nodiscard]] std::vector<TrackedPoint> to_vector(Stream stream = nullptr) const;
};

/// Follows corners from frame to frame, for one thread at a time. It keeps the last frame's pyramid
/// and the points where its engine works, so an update on the GPU does not wait for the host.
class PIXRUSH_API Tracker {
 public:
  /// Throws `invalid_argument` for an option that is out of range. It may outlive the context.
  explicit Tracker(Context& context, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker();

  /// Follows the points into `frame`, which is one image of `uint8`, taken as its grey. Drops those
  /// that are lost or leave the frame, and fills up with new corners. No id is ever used again. A
  /// frame of another size than the last ends all tracks.
  ///
  /// It is an operator, and `run` may differ from call to call. After a wrong call the tracker is
  /// as it was. In a CUDA graph each replay is an update.
  Tracks update(const ImageList& frame, const RunOptions& run = {});
  /// Ends all tracks, as at a cut. The next update finds new points, with new ids.
  void reset();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pixrush
