// Loops that a pool's threads share with the thread that began them.
#pragma once

#include <functional>
#include <memory>

#include "core/cancel_token.hpp"
#include "core/thread_pool.hpp"

namespace pixrush {

// Works through its loops in order while their owner goes on. Helpers stay for as long as there is
// work, so a run of short loops wakes each of them once.
class TaskGroup {
  class Loop;
  class Queue;

 public:
  // A loop that was begun. Dropping it skips the calls that have not started, and waits for the
  // others.
  class ParallelFor {
   public:
    ParallelFor() = default;
    ParallelFor(ParallelFor&& other) noexcept = default;
    ParallelFor& operator=(ParallelFor&& other) noexcept;
    ParallelFor(const ParallelFor&) = delete;
    ParallelFor& operator=(const ParallelFor&) = delete;
    ~ParallelFor();

    [[nodiscard]] bool done() const;
    // Works with the crew until this loop is done, and rethrows its first exception.
    void finish(CancelToken& cancel) const;

   private:
    friend class TaskGroup;
    std::shared_ptr<Loop> loop_;
    std::shared_ptr<Queue> queue_;
  };

  explicit TaskGroup(ThreadPool& threads);

  // Begins body(0) to body(count - 1), with up to `helpers` threads besides the one that finishes
  // it. An exception skips the calls that have not started.
  [[nodiscard]] ParallelFor begin(size_t count, size_t helpers, std::function<void(size_t)> body);

 private:
  ThreadPool* threads_;
  std::shared_ptr<Queue> queue_;
};

// One loop from start to end, on at most `width` threads, the caller among them.
void for_each_index(ThreadPool& threads, size_t count, size_t width, CancelToken& cancel,
                    const std::function<void(size_t)>& body);

inline void for_each_index(ThreadPool& threads, size_t count,
                           const std::function<void(size_t)>& body) {
  CancelToken none;
  for_each_index(threads, count, count, none, body);
}

}  // namespace pixrush
