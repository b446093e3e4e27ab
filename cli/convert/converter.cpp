#include "cli/convert/converter.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/common/signals.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::cli {
namespace {

// The most tasks by which workers may run ahead of a slow file, since results are reported in
// order.
constexpr size_t kMaxUnreported = 16384;

bool has_frames(const Task& task) { return task.is_stream && task.is_pending(); }

// Frames reach standard output in order only if one worker writes them.
size_t num_workers_for(const ConversionPlan& plan) {
  const size_t cores = available_cores();
  if (plan.arguments().output.path == kStandardStream) {
    return 1;
  }
  return std::ranges::any_of(plan.tasks(), has_frames)
             ? cores
             : std::clamp<size_t>(std::ranges::count_if(plan.tasks(), &Task::is_pending), 1, cores);
}

// Skips the tasks that were not done because of a signal.
void report_all(std::span<const Task> tasks, std::span<const TaskResult> results,
                const Converter::Report& report) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!tasks[i].is_pending() || results[i].error || results[i].succeeded ||
        results[i].needs_no_change) {
      report(tasks[i], results[i]);
    }
    for (const FrameResults& frames : results[i].frames) {
      report_all(frames.tasks, frames.results, report);
    }
  }
}

}  // namespace

Converter::Converter(const ConversionPlan& plan, std::optional<Device> device)
    : num_workers_(num_workers_for(plan)),
      shared_{&plan,
              Context({.device = device,
                       .threads = available_cores() / static_cast<int>(num_workers_),
                       .limits = plan.settings().limits}),
              OutputWriter(plan.arguments().output.force),
              [this] {
                if (stopped_ || stop_requested()) {
                  throw Stopped();
                }
              }},
      pending_(plan.tasks()),
      num_known_(pending_.size()) {}

void Converter::run(const Report& report, const ShowProgress& show_progress) {
  std::vector<std::jthread> threads;
  num_running_ = num_workers_;
  try {
    while (threads.size() < num_workers_) {
      threads.emplace_back([this] { work(); });
    }
    report_in_order(report, show_progress);
  } catch (...) {
    stop();
    throw;
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void Converter::report_in_order(const Report& report, const ShowProgress& show_progress) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  while (num_running_ > 0 || !finished_.empty()) {
    const auto has_next = [this] { return finished_.contains(num_reported_); };
    batch_finished_.wait_for(lock, 100ms, [&] { return has_next() || num_running_ == 0; });
    const auto next =
        has_next() ? finished_.extract(num_reported_) : decltype(finished_)::node_type();
    const size_t done = num_done_;
    const size_t known = num_known_;
    const std::span<const Task> tasks = next ? next.mapped().tasks() : std::span<const Task>();
    num_reported_ += tasks.size();
    batch_reported_.notify_all();
    lock.unlock();
    if (next) {
      report_all(tasks, next.mapped().results, report);
    }
    show_progress(done, known);
    lock.lock();
  }
}

void Converter::work() {
  TaskBatch batch;
  try {
    Worker worker(shared_);
    for (batch = next_batch(); !batch.tasks().empty(); batch = next_batch()) {
      worker.convert(batch.tasks(), batch.results);
      finish_batch(batch);
    }
  } catch (const Stopped&) {
    stop();
  } catch (...) {
    stop();
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  finish_batch(batch);
  const std::lock_guard lock(mutex_);
  --num_running_;
  batch_finished_.notify_one();
}

Converter::TaskBatch Converter::next_batch() {
  const std::lock_guard input_lock(input_mutex_);
  std::unique_lock lock(mutex_);
  batch_reported_.wait(lock,
                       [this] { return stopped_ || num_taken_ - num_reported_ < kMaxUnreported; });
  lock.unlock();
  TaskBatch batch = stopped_ ? TaskBatch() : split_off_batch();
  batch.results.resize(batch.tasks().size());
  lock.lock();
  batch.first_index = std::exchange(num_taken_, num_taken_ + batch.tasks().size());
  num_known_ = num_taken_ + pending_.size();
  return batch;
}

Converter::TaskBatch Converter::split_off_batch() {
  while (stream_ || (!pending_.empty() && has_frames(pending_.front()))) {
    if (!stream_) {
      stream_.emplace(pending_.front(), shared_.plan->arguments().skip_existing);
      pending_ = pending_.subspan(1);
    }
    if (auto frames = stream_->take(kMaxBatchTasks, shared_.poll); !frames.empty()) {
      return {.frames = std::move(frames)};
    }
    stream_.reset();
  }
  // Batches shrink toward the end, so that the workers finish together.
  const auto slice =
      pending_.first(std::min(divide_up(pending_.size(), 2 * num_workers_), kMaxBatchTasks));
  const std::span planned(slice.begin(), std::ranges::find_if(slice, has_frames));
  pending_ = pending_.subspan(planned.size());
  return {.planned = planned};
}

void Converter::finish_batch(TaskBatch& batch) {
  release_frames(batch.frames);
  const std::lock_guard lock(mutex_);
  if (!batch.tasks().empty()) {
    num_done_ += batch.tasks().size();
    const size_t first_index = batch.first_index;
    finished_.emplace(first_index, std::exchange(batch, {}));
    batch_finished_.notify_one();
  }
}

void Converter::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  batch_reported_.notify_all();
}

}  // namespace pixrush::cli
