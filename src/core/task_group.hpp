// Parallel loops that a pool's threads share with the thread that began them.
#pragma once

#include <functional>
#include <memory>

#include "core/cancel_token.hpp"
#include "core/thread_pool.hpp"

namespace pixrush {

// Runs loops in order while their owner does other work. Helper threads stay as long as there is
// work, so a series of short loops wakes each helper once.
class TaskGroup {
  class Loop;
  class Queue;

 public:
  // A loop in progress. Its destructor skips the iterations that have not started, and waits for
  // the others.
  class ParallelFor {
   public:
    ParallelFor() = default;
    ParallelFor(ParallelFor&& other) noexcept = default;
    ParallelFor& operator=(ParallelFor&& other) noexcept;
    ~ParallelFor();

    [[nodiscard]] bool done() const;
    // Works beside the helpers until this loop is done, and rethrows its first exception.
    void finish(CancelToken& cancel) const;

   private:
    friend class TaskGroup;
    std::shared_ptr<Loop> loop_;
    std::shared_ptr<Queue> queue_;
  };

  explicit TaskGroup(ThreadPool& threads);

  // Begins body(0) to body(count - 1), and gives the group at least `helpers` threads besides the
  // one that calls finish(). An exception skips the iterations that have not started. Loops of a
  // lower `rank` go first. Any thread may call this.
  [[nodiscard]] ParallelFor begin(size_t count, size_t helpers, std::function<void(size_t)> body,
                                  size_t rank = 0);

 private:
  ThreadPool* threads_;
  std::shared_ptr<Queue> queue_;
};

// Runs one loop to its end on at most `width` threads, including the caller's.
void for_each_index(ThreadPool& threads, size_t count, size_t width, CancelToken& cancel,
                    const std::function<void(size_t)>& body);

inline void for_each_index(ThreadPool& threads, size_t count,
                           const std::function<void(size_t)>& body) {
  CancelToken none;
  for_each_index(threads, count, count, none, body);
}

}  // namespace pixrush
