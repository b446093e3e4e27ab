#include "core/task_group.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>

#include "core/polling.hpp"

namespace pixrush {

// The state of one loop. The helpers share its ownership, since a helper may wake only after the
// loop is over.
class TaskGroup::Loop {
 public:
  Loop(size_t count, std::function<void(size_t)> body, size_t rank)
      : count_(count), rank_(rank), body_(std::move(body)) {}

  [[nodiscard]] size_t rank() const { return rank_; }
  [[nodiscard]] bool all_started() const { return next_ >= count_; }
  [[nodiscard]] bool done() const { return ended_ == count_; }

  // Runs the next iteration, and returns false if none is left.
  bool step() {
    const size_t index = next_++;
    if (index >= count_) {
      return false;
    }
    try {
      body_(index);
    } catch (...) {
      {
        const std::lock_guard lock(mutex_);
        exception_ = exception_ ? exception_ : std::current_exception();
      }
      skip_remaining();
    }
    count_as_ended(1);
    return true;
  }

  void skip_remaining() {
    if (const size_t first = next_.exchange(count_); first < count_) {
      count_as_ended(count_ - first);
    }
  }

  // The helpers learn of a cancellation only if this thread goes on polling.
  std::exception_ptr wait(CancelToken& cancel) {
    // The last iterations of a short loop end sooner than this thread could sleep and wake.
    constexpr std::chrono::microseconds kSpin{20};
    spin_for(kSpin, [this] { return done(); });
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, CancelToken::kPeriod, [this] { return done(); })) {
      lock.unlock();
      cancel.is_cancelled();
      lock.lock();
    }
    return exception_;
  }

 private:
  void count_as_ended(size_t iterations) {
    if (ended_.fetch_add(iterations) + iterations == count_) {
      const std::lock_guard lock(mutex_);
      finished_.notify_one();
    }
  }

  size_t count_;
  size_t rank_;
  std::function<void(size_t)> body_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> ended_ = 0;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::exception_ptr exception_;
};

class TaskGroup::Queue {
 public:
  // Returns how many helpers must be woken to have `helpers`.
  size_t add(std::shared_ptr<Loop> loop, size_t helpers) {
    const std::lock_guard lock(mutex_);
    const auto place = std::ranges::upper_bound(loops_, loop->rank(), {}, &Loop::rank);
    loops_.insert(place, std::move(loop));
    ++added_;
    const size_t missing = helpers - std::min(helpers, helpers_);
    helpers_ += missing;
    return missing;
  }

  void help() {
    while (const std::shared_ptr<Loop> loop = first(true)) {
      for (const size_t added = added_; loop->step() && added_ == added;) {
      }
    }
  }

  // Returns the first loop that has iterations left. A helper that gets null counts as gone.
  std::shared_ptr<Loop> first(bool for_helper) {
    const std::lock_guard lock(mutex_);
    while (!loops_.empty() && loops_.front()->all_started()) {
      loops_.pop_front();
    }
    helpers_ -= loops_.empty() && for_helper ? 1 : 0;
    return loops_.empty() ? nullptr : loops_.front();
  }

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Loop>> loops_;
  size_t helpers_ = 0;
  std::atomic<size_t> added_ = 0;  // A helper looks at the queue again when this changes.
};

TaskGroup::ParallelFor& TaskGroup::ParallelFor::operator=(ParallelFor&& other) noexcept {
  std::swap(loop_, other.loop_);
  std::swap(queue_, other.queue_);
  return *this;
}

TaskGroup::ParallelFor::~ParallelFor() {
  if (!done()) {
    loop_->skip_remaining();
    CancelToken none;
    loop_->wait(none);
  }
}

bool TaskGroup::ParallelFor::done() const { return !loop_ || loop_->done(); }

void TaskGroup::ParallelFor::finish(CancelToken& cancel) const {
  // Working on a later loop is better than sleeping through the last iterations of this loop.
  while (!done()) {
    cancel.check();
    if (!loop_->step()) {
      const std::shared_ptr<Loop> later = queue_->first(false);
      if (!later) {
        break;
      }
      later->step();
    }
  }
  if (const std::exception_ptr exception = loop_ ? loop_->wait(cancel) : nullptr) {
    std::rethrow_exception(exception);
  }
  cancel.check();
}

TaskGroup::TaskGroup(ThreadPool& threads) : threads_(&threads), queue_(std::make_shared<Queue>()) {}

TaskGroup::ParallelFor TaskGroup::begin(size_t count, size_t helpers,
                                        std::function<void(size_t)> body, size_t rank) {
  ParallelFor loop;
  loop.loop_ = std::make_shared<Loop>(count, std::move(body), rank);
  loop.queue_ = queue_;
  try {
    for (size_t missing = queue_->add(loop.loop_, std::min(helpers, threads_->max_threads()));
         missing > 0; --missing) {
      threads_->post([queue = queue_] { queue->help(); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads. The thread that calls finish() runs the remaining iterations.
  }
  return loop;
}

void for_each_index(ThreadPool& threads, size_t count, size_t width, CancelToken& cancel,
                    const std::function<void(size_t)>& body) {
  const size_t helpers = std::max<size_t>(std::min(count, width), 1) - 1;
  if (helpers > 0 && threads.max_threads() > 0) {
    TaskGroup(threads).begin(count, helpers, std::cref(body)).finish(cancel);
    return;
  }
  // A lone thread needs neither the loop's allocations nor its atomic operations.
  for (size_t i = 0; i < count; ++i) {
    cancel.check();
    body(i);
  }
  cancel.check();
}

}  // namespace pixrush
