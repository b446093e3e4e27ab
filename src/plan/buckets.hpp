// Groups the images of a call by cost, so that the planner's time does not grow with their number.
#pragma once

#include <vector>

#include "core/work.hpp"

namespace pixrush::plan {

// Images of one task and of about one size. They all go to the same engine.
struct Bucket {
  double count = 0;
  Work total;    // The sums over all images, but for `serial` and `steps`, which are the maxima.
  Work largest;  // Its task, memory and supported engines are those of every image.
  Work smallest;
  int size_class = 0;
};

// The images of one call.
class Buckets {
 public:
  // Adds `count` equal images, and returns the index of their bucket.
  size_t add(const Work& work, double count = 1);
  // Returns the same images with their inputs in that memory.
  [[nodiscard]] Buckets in(MemoryKind memory) const;

  [[nodiscard]] const std::vector<Bucket>& all() const { return buckets_; }

 private:
  std::vector<Bucket> buckets_;
};

}  // namespace pixrush::plan
