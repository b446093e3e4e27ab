// The interface of everything that is timed, whether it is pixrush or a rival.
#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "core/base.hpp"

namespace pixrush::bench {

// A constructor checks the implementation's results. It throws if they are wrong, or if the
// implementation does not support the work.
class Implementation : public Polymorphic {
 public:
  // Works until `stop` is set, completes what is in flight, and returns the number of items done.
  virtual size_t run(const std::atomic<bool>& stop) = 0;
  // Describes the configuration in words.
  [[nodiscard]] virtual std::string setup() const = 0;
  // Returns the GPU memory that a new context holds after one batch, without the outputs.
  [[nodiscard]] virtual std::optional<size_t> workspace_bytes() const { return std::nullopt; }
};

// Calls work(0) to work(threads - 1), each on a thread of its own, and sums what they return.
template <class Work>
size_t sum_over_threads(size_t threads, const Work& work) {
  std::vector<std::future<size_t>> counts;
  counts.reserve(threads);
  for (size_t thread = 0; thread < threads; ++thread) {
    counts.push_back(std::async(std::launch::async, work, thread));
  }
  size_t sum = 0;
  for (std::future<size_t>& count : counts) {
    sum += count.get();
  }
  return sum;
}

}  // namespace pixrush::bench
