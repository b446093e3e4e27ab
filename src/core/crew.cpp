#include "core/crew.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>

namespace pixrush {

// Shared with the helpers, since one may wake only after the loop is over.
class Crew::Loop {
 public:
  Loop(size_t count, std::function<void(size_t)> body) : count_(count), body_(std::move(body)) {}

  [[nodiscard]] bool all_started() const { return next_ >= count_; }
  [[nodiscard]] bool done() const { return ended_ == count_; }

  // Makes one call, if one is left.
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
        thrown_ = thrown_ ? thrown_ : std::current_exception();
      }
      skip_the_rest();
    }
    count_as_ended(1);
    return true;
  }

  void skip_the_rest() {
    if (const size_t first = next_.exchange(count_); first < count_) {
      count_as_ended(count_ - first);
    }
  }

  // The helpers learn of an interruption only if this thread goes on polling.
  std::exception_ptr wait(Interruption& interruption) {
    std::unique_lock lock(mutex_);
    while (!over_.wait_for(lock, Interruption::kPeriod, [this] { return done(); })) {
      lock.unlock();
      interruption.has_come();
      lock.lock();
    }
    return thrown_;
  }

  size_t number = 0;  // In its queue.

 private:
  void count_as_ended(size_t calls) {
    if (ended_.fetch_add(calls) + calls == count_) {
      const std::lock_guard lock(mutex_);
      over_.notify_one();
    }
  }

  size_t count_;
  std::function<void(size_t)> body_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> ended_ = 0;
  std::mutex mutex_;
  std::condition_variable over_;
  std::exception_ptr thrown_;
};

class Crew::Queue {
 public:
  explicit Queue(std::chrono::microseconds patience) : patience_(patience) {}

  // Whether it came true within the crew's patience.
  template <class Condition>
  bool spin_until(const Condition& is_true) const {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + patience_; Clock::now() < end;) {
      if (is_true()) {
        return true;
      }
    }
    return false;
  }

  // Returns how many helpers must be woken to have `helpers`.
  size_t add(std::shared_ptr<Loop> loop, size_t helpers) {
    const std::unique_lock lock = locked();
    drop_started();
    loop->number = ++added_;
    loops_.push_back(std::move(loop));
    const size_t missing = helpers - std::min(helpers, helpers_);
    helpers_ += missing;
    return missing;
  }

  void help() {
    while (const std::shared_ptr<Loop> loop = first(true)) {
      while (loop->step()) {
      }
      spin_until([&] { return added_ != loop->number; });
    }
  }

  // The oldest loop with calls left. A helper who gets none has left.
  std::shared_ptr<Loop> first(bool for_helper) {
    const std::unique_lock lock = locked();
    drop_started();
    helpers_ -= loops_.empty() && for_helper ? 1 : 0;
    return loops_.empty() ? nullptr : loops_.front();
  }

 private:
  void drop_started() {
    std::erase_if(loops_, [](const std::shared_ptr<Loop>& loop) { return loop->all_started(); });
  }

  std::unique_lock<std::mutex> locked() {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (!spin_until([&] { return lock.try_lock(); })) {
      lock.lock();
    }
    return lock;
  }

  std::chrono::microseconds patience_;
  std::atomic<size_t> added_ = 0;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Loop>> loops_;
  size_t helpers_ = 0;
};

Crew::Chore& Crew::Chore::operator=(Chore&& other) noexcept {
  std::swap(loop_, other.loop_);
  std::swap(queue_, other.queue_);
  return *this;
}

Crew::Chore::~Chore() {
  if (!done()) {
    loop_->skip_the_rest();
    Interruption none;
    loop_->wait(none);
  }
}

bool Crew::Chore::done() const { return !loop_ || loop_->done(); }

void Crew::Chore::finish(Interruption& interruption) const {
  // Working on a later loop beats sleeping through the last calls of this one.
  while (!done()) {
    interruption.check();
    if (!loop_->step()) {
      const std::shared_ptr<Loop> later = queue_->first(false);
      if (!later) {
        break;
      }
      later->step();
    }
  }
  wait(interruption);
}

void Crew::Chore::wait(Interruption& interruption) const {
  if (const std::exception_ptr thrown = loop_ ? loop_->wait(interruption) : nullptr) {
    std::rethrow_exception(thrown);
  }
  interruption.check();
}

Crew::Crew(ThreadPool& threads, std::chrono::microseconds patience)
    : threads_(&threads), queue_(std::make_shared<Queue>(patience)) {}

Crew::Chore Crew::begin(size_t count, size_t helpers, std::function<void(size_t)> body) {
  Chore chore;
  chore.loop_ = std::make_shared<Loop>(count, std::move(body));
  chore.queue_ = queue_;
  try {
    for (size_t missing =
             queue_->add(chore.loop_, std::min({helpers, count, threads_->most_threads()}));
         missing > 0; --missing) {
      threads_->post([queue = queue_] { queue->help(); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads. Whoever finishes the chore does what they would have.
  }
  return chore;
}

void Crew::run(size_t count, size_t width, Interruption& interruption,
               const std::function<void(size_t)>& body) {
  const size_t helpers = std::max<size_t>(std::min(count, width), 1) - 1;
  const Chore chore = begin(count, helpers, std::cref(body));
  // Later loops are left to the helpers, since they may be other callers'.
  do {
    interruption.check();
  } while (chore.loop_->step());
  queue_->spin_until([&] { return chore.done(); });
  chore.wait(interruption);
}

}  // namespace pixrush
