// Runs a conversion with one thread for each core. While some threads read or write files, the GPU
// works for the others.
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
  // `device` overrides the device in the plan's settings.
  Converter(const ConversionPlan& plan, std::optional<Device> device);

  [[nodiscard]] const std::string& gpu_problem() const { return shared_.context.gpu_problem(); }

  using Report = std::function<void(const Task&, const TaskResult&)>;
  // Receives the number of finished tasks and the number of known tasks, which grows as streams are
  // read.
  using ShowProgress = std::function<void(size_t, size_t)>;

  // Reports each task in order, and the progress at intervals, on the calling thread. After a
  // signal the call returns early, without reporting the tasks that were not done.
  void run(const Report& report, const ShowProgress& show_progress);

 private:
  struct Stopped {};

  // The tasks that a worker takes at once: either planned tasks, or frames of a stream.
  struct TaskBatch {
    size_t first_index = 0;  // The index of the first task among all tasks and frames.
    std::span<const Task> planned{};
    std::vector<Task> frames{};
    std::vector<TaskResult> results{};

    [[nodiscard]] std::span<const Task> tasks() const { return frames.empty() ? planned : frames; }
  };

  void work();
  // Returns an empty batch when no work is left.
  TaskBatch next_batch();
  // The caller must hold input_mutex_.
  TaskBatch split_off_batch();
  void finish_batch(TaskBatch& batch);
  void report_in_order(const Report& report, const ShowProgress& show_progress);
  void stop();

  size_t num_workers_;
  std::atomic<bool> stopped_ = false;
  SharedState shared_;

  // This mutex is held while a stream is read, and is locked before mutex_.
  std::mutex input_mutex_;
  std::span<const Task> pending_;
  std::optional<FrameReader> stream_;

  std::mutex mutex_;
  std::condition_variable batch_finished_;
  std::condition_variable batch_reported_;
  // The batches that wait to be reported, by their first index.
  std::map<size_t, TaskBatch> finished_;
  size_t num_known_;
  size_t num_taken_ = 0;
  size_t num_done_ = 0;
  size_t num_reported_ = 0;
  size_t num_running_ = 0;
  std::exception_ptr failure_;
};

}  // namespace pixrush::cli
