// Runs a conversion on a thread for each core. While some read or write, the GPU works for others.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>

#include "cli/worker.hpp"

namespace pixrush::cli {

class Converter {
 public:
  Converter(std::span<const Task> tasks, const Wishes& wishes, bool overwrite);

  [[nodiscard]] const std::string& gpu_problem() const { return workshop_.context.gpu_problem(); }

  // On the calling thread it reports each task in order, and now and then how many are done. After
  // a signal it returns soon, and leaves out the tasks that it did not get to.
  void run(const std::function<void(const Task&, const Outcome&)>& report,
           const std::function<void(size_t)>& show_progress);

 private:
  struct Stopped {};

  void work();
  // Empty when there is no more to do.
  std::span<const Task> take_tasks();
  void report_in_order(const std::function<void(const Task&, const Outcome&)>& report,
                       const std::function<void(size_t)>& show_progress);
  void stop();

  std::span<const Task> tasks_;
  size_t workers_;
  std::atomic<bool> stopped_ = false;
  Workshop workshop_;

  std::mutex mutex_;
  std::condition_variable finished_more_;
  std::condition_variable reported_more_;
  std::map<size_t, std::vector<Outcome>>
      finished_;  // By their first task, until they are reported.
  size_t taken_ = 0;
  size_t done_ = 0;
  size_t reported_ = 0;
  size_t working_ = 0;
  std::exception_ptr failure_;
};

}  // namespace pixrush::cli
