// Draws the recent paths of tracked points.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "pixrush/tracker.hpp"

namespace pixrush::cli {

class Trails {
 public:
  // A trail has at most `steps` segments.
  explicit Trails(size_t steps) : steps_(steps) {}

  // Adds the points of the next frame, and removes the trails of all other points.
  void advance(std::span<const TrackedPoint> points);
  // Draws on an 8-bit RGB picture in host memory. A point has the same colour in every frame.
  void draw(const ImageView& picture) const;

 private:
  size_t steps_;
  std::map<std::int64_t, std::deque<TrackedPoint>> trails_;
};

}  // namespace pixrush::cli
