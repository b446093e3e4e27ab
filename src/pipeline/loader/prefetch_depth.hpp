// Decides how many batches a loader has under way beyond the last one that it returned.
#pragma once

#include <algorithm>
#include <optional>

#include "core/base.hpp"

namespace pixrush::pipeline {

// A batch takes as long as its slowest file, which for a progressive one may be as long as ten
// batches take on the GPU. So without a given depth, each wait for a batch adds one. A loader that
// keeps ahead of its model stays at the first depth.
class PrefetchDepth {
 public:
  static constexpr int kFirst = 3;
  static constexpr int kMaxGrown = 16;

  // The batches under way may grow to `max_bytes`.
  PrefetchDepth(std::optional<int> given, size_t max_bytes)
      : depth_(given.value_or(kFirst)), max_bytes_(given ? 0 : max_bytes) {}

  [[nodiscard]] int get() const { return depth_; }

  // The batches that start together at an empty queue arrive late at any depth.
  void note_empty_queue() { unrepresentative_ = depth_ + 1; }

  void note_batch(bool was_waited_for, size_t bytes) {
    largest_bytes_ = std::max(largest_bytes_, bytes);  // An epoch's last batch may be short.
    if (unrepresentative_ > 0) {
      --unrepresentative_;
    } else if (was_waited_for && depth_ < kMaxGrown &&
               largest_bytes_ <= max_bytes_ / (depth_ + 2)) {
      ++depth_;
    }
  }

 private:
  int depth_;
  size_t max_bytes_;
  size_t largest_bytes_ = 0;
  int unrepresentative_ = 0;
};

}  // namespace pixrush::pipeline
