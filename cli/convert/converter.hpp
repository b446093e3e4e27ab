// Runs a conversion on a thread for each core. While some read or write, the GPU works for others.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>

#include "cli/convert/worker.hpp"
#include "cli/io/frame_reader.hpp"

namespace pixrush::cli {

class Converter {
 public:
  // `device` takes the place of the one that the plan wishes for.
  Converter(const ConversionPlan& plan, std::optional<Device> device);

  [[nodiscard]] const std::string& gpu_problem() const { return workshop_.context.gpu_problem(); }

  using Report = std::function<void(const Task&, const TaskResult&)>;
  // How many tasks are done, and how many are known, which grows with a stream's frames.
  using ShowProgress = std::function<void(size_t, size_t)>;

  // On the calling thread it reports each task in order, and now and then the progress. After a
  // signal it returns soon, and leaves out the tasks that it did not get to.
  void run(const Report& report, const ShowProgress& show_progress);

 private:
  struct Stopped {};

  // What a worker takes at once: some of the planned tasks, or some frames of a stream.
  struct Lot {
    size_t place = 0;  // Among all tasks and frames.
    std::span<const Task> planned{};
    std::vector<Task> frames{};
    std::vector<TaskResult> outcomes{};

    [[nodiscard]] std::span<const Task> tasks() const { return frames.empty() ? planned : frames; }
  };

  void work();
  // Without tasks when there is no more to do.
  Lot take_lot();
  // The caller holds the supply's lock.
  Lot cut_lot();
  void hand_in(Lot& lot);
  void report_in_order(const Report& report, const ShowProgress& show_progress);
  void stop();

  size_t workers_;
  std::atomic<bool> stopped_ = false;
  Workshop workshop_;

  std::mutex supply_mutex_;  // It is held while a stream is read, and taken before the other.
  std::span<const Task> left_;
  std::optional<FrameReader> stream_;

  std::mutex mutex_;
  std::condition_variable finished_more_;
  std::condition_variable reported_more_;
  std::map<size_t, Lot> finished_;  // By their place, until they are reported.
  size_t known_;
  size_t taken_ = 0;
  size_t done_ = 0;
  size_t reported_ = 0;
  size_t working_ = 0;
  std::exception_ptr failure_;
};

}  // namespace pixrush::cli
