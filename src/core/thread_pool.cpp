#include "core/thread_pool.hpp"

#include <sched.h>

#include <algorithm>

namespace pixrush {

int available_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  return std::min(cores, cpu_quota().value_or(cores));
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void ThreadPool::post(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (idle_ <= jobs_.size() && threads_.size() < max_threads_) {
      threads_.emplace_back([this] { run_worker(); });
    }
    jobs_.push_back(std::move(job));
  }
  posted_.notify_one();
}

namespace {
thread_local bool is_worker_thread = false;
}  // namespace

bool ThreadPool::is_pool_thread() { return is_worker_thread; }

void ThreadPool::run_worker() {
  is_worker_thread = true;
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    posted_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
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
