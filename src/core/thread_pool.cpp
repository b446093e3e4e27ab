#include "core/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

namespace pixrush {
namespace {

// Shared with its helpers, since one may wake only after the loop is over.
class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& body) : count_(count), body_(&body) {}

  void help() {
    size_t ran = 0;
    std::exception_ptr thrown;
    for (size_t index = next_++; index < count_; index = next_++, ++ran) {
      try {
        (*body_)(index);
      } catch (...) {
        thrown = thrown ? thrown : std::current_exception();
      }
    }
    const std::lock_guard lock(mutex_);
    thrown_ = thrown_ ? thrown_ : thrown;
    ended_ += ran;
    if (ended_ == count_) {
      over_.notify_one();
    }
  }

  void join() {
    std::unique_lock lock(mutex_);
    over_.wait(lock, [this] { return ended_ == count_; });
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
  }

 private:
  size_t count_;
  const std::function<void(size_t)>* body_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  std::condition_variable over_;
  size_t ended_ = 0;
  std::exception_ptr thrown_;
};

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return CPU_COUNT(&allowed);
  }
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void ThreadPool::post(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (idle_ <= jobs_.size() && threads_.size() < most_threads_) {
      threads_.emplace_back([this] { serve(); });
    }
    jobs_.push_back(std::move(job));
  }
  posted_.notify_one();
}

void ThreadPool::for_each(size_t count, size_t width, const std::function<void(size_t)>& body) {
  const auto loop = std::make_shared<Loop>(count, body);
  for (size_t helper = 1; helper < std::min({count, width, most_threads_ + 1}); ++helper) {
    try {
      post([loop] { loop->help(); });
    } catch (const std::system_error&) {
      break;  // The system has no more threads. Those that run already use `body`, so carry on.
    }
  }
  loop->help();
  loop->join();
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    posted_.wait(lock, [this] { return ending_ || !jobs_.empty(); });
    --idle_;
    if (jobs_.empty()) {
      return;
    }
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
  }
}

}  // namespace pixrush
