#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/base.hpp"

namespace pixrush {

// Returns the smallest CPU quota of the process's control group and its ancestors, which is how a
// container is limited. The quota is in cores, rounded up. The function reads versions 1 and 2 of
// cgroups. `root` is the folder that contains /proc and /sys.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

// Returns the number of cores that this process may run on, limited to its CPU quota.
int available_cores();

// Threads start when there is first work for them, and sleep while there is none.
class ThreadPool {
 public:
  explicit ThreadPool(int max_threads) : max_threads_(max_threads) {}
  // Runs the jobs that are still queued.
  ~ThreadPool();

  // `job` must not throw.
  void post(std::function<void()> job);

  [[nodiscard]] size_t max_threads() const { return max_threads_; }

  // Whether the calling thread belongs to any pool, and so is not the user's.
  static bool is_pool_thread();

 private:
  void run_worker();

  size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace pixrush
