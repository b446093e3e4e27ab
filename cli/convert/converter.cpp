#include "cli/convert/converter.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/common/signals.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::cli {
namespace {

// How far the others may run ahead of one slow file, since their outcomes wait for it.
constexpr size_t kMaxUnreported = 16384;

bool has_frames(const Task& task) { return task.is_stream && task.is_open(); }

// Frames reach standard output in order only if one worker writes them.
size_t workers_for(const ConversionPlan& plan) {
  const size_t cores = available_cores();
  if (plan.arguments().output.path == kStandardStream) {
    return 1;
  }
  return std::ranges::any_of(plan.tasks(), has_frames)
             ? cores
             : std::clamp<size_t>(std::ranges::count_if(plan.tasks(), &Task::is_open), 1, cores);
}

// It leaves out the tasks that a signal has kept from being done.
void report_all(std::span<const Task> tasks, std::span<const TaskResult> outcomes,
                const Converter::Report& report) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!tasks[i].is_open() || outcomes[i].error || outcomes[i].succeeded || outcomes[i].is_left) {
      report(tasks[i], outcomes[i]);
    }
    for (const FrameOutcomes& frames : outcomes[i].frames) {
      report_all(frames.tasks, frames.outcomes, report);
    }
  }
}

}  // namespace

Converter::Converter(const ConversionPlan& plan, std::optional<Device> device)
    : workers_(workers_for(plan)),
      workshop_{&plan,
                Context({.device = device,
                         .threads = available_cores() / static_cast<int>(workers_),
                         .limits = plan.wishes().limits}),
                OutputWriter(plan.arguments().output.force),
                [this] {
                  if (stopped_ || stop_requested()) {
                    throw Stopped();
                  }
                }},
      left_(plan.tasks()),
      known_(left_.size()) {}

void Converter::run(const Report& report, const ShowProgress& show_progress) {
  std::vector<std::jthread> threads;
  working_ = workers_;
  try {
    while (threads.size() < workers_) {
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
  while (working_ > 0 || !finished_.empty()) {
    const auto has_next = [this] { return finished_.contains(reported_); };
    finished_more_.wait_for(lock, 100ms, [&] { return has_next() || working_ == 0; });
    const auto next = has_next() ? finished_.extract(reported_) : decltype(finished_)::node_type();
    const size_t done = done_;
    const size_t known = known_;
    const std::span<const Task> tasks = next ? next.mapped().tasks() : std::span<const Task>();
    reported_ += tasks.size();
    reported_more_.notify_all();
    lock.unlock();
    if (next) {
      report_all(tasks, next.mapped().outcomes, report);
    }
    show_progress(done, known);
    lock.lock();
  }
}

void Converter::work() {
  Lot lot;
  try {
    Worker worker(workshop_);
    for (lot = take_lot(); !lot.tasks().empty(); lot = take_lot()) {
      worker.convert(lot.tasks(), lot.outcomes);
      hand_in(lot);
    }
  } catch (const Stopped&) {
    stop();
  } catch (...) {
    stop();
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  hand_in(lot);
  const std::lock_guard lock(mutex_);
  --working_;
  finished_more_.notify_one();
}

Converter::Lot Converter::take_lot() {
  const std::lock_guard supply(supply_mutex_);
  std::unique_lock lock(mutex_);
  reported_more_.wait(lock, [this] { return stopped_ || taken_ - reported_ < kMaxUnreported; });
  lock.unlock();
  Lot lot = stopped_ ? Lot() : cut_lot();
  lot.outcomes.resize(lot.tasks().size());
  lock.lock();
  lot.place = std::exchange(taken_, taken_ + lot.tasks().size());
  known_ = taken_ + left_.size();
  return lot;
}

Converter::Lot Converter::cut_lot() {
  while (stream_ || (!left_.empty() && has_frames(left_.front()))) {
    if (!stream_) {
      stream_.emplace(left_.front(), workshop_.plan->arguments().skip_existing);
      left_ = left_.subspan(1);
    }
    if (auto frames = stream_->take(kMaxTasksAtOnce, workshop_.poll); !frames.empty()) {
      return {.frames = std::move(frames)};
    }
    stream_.reset();
  }
  // Toward the end the shares shrink, so that the workers end together.
  const auto share = left_.first(std::min(divide_up(left_.size(), 2 * workers_), kMaxTasksAtOnce));
  const std::span planned(share.begin(), std::ranges::find_if(share, has_frames));
  left_ = left_.subspan(planned.size());
  return {.planned = planned};
}

void Converter::hand_in(Lot& lot) {
  release_frames(lot.frames);
  const std::lock_guard lock(mutex_);
  if (!lot.tasks().empty()) {
    done_ += lot.tasks().size();
    const size_t place = lot.place;
    finished_.emplace(place, std::exchange(lot, {}));
    finished_more_.notify_one();
  }
}

void Converter::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  reported_more_.notify_all();
}

}  // namespace pixrush::cli
