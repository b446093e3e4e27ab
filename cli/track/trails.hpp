// Draws where points have been.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "pixrush/tracker.hpp"

namespace pixrush::cli {

class Trails {
 public:
  // A trail has so many steps at most.
  explicit Trails(size_t steps) : steps_(steps) {}

  // The points of the next frame. The trails of all others end.
  void advance(std::span<const TrackedPoint> points);
  // On 8-bit RGB on the host. A point keeps its colour.
  void draw(const ImageView& picture) const;

 private:
  size_t steps_;
  std::map<std::int64_t, std::deque<TrackedPoint>> trails_;
};

}  // namespace pixrush::cli
