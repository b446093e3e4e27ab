#include "cli/converter.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/signals.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::cli {
namespace {

constexpr size_t kMostTasksAtOnce = 32;
// How far the others may run ahead of one slow file, since their outcomes wait for it.
constexpr size_t kMostUnreported = 16384;

ContextOptions context_for(Engine engine, size_t workers) {
  ContextOptions options{.threads = available_cores() / static_cast<int>(workers)};
  if (engine != Engine::automatic) {
    options.device = engine == Engine::cuda ? Device::cuda() : Device::cpu();
  }
  return options;
}

}  // namespace

Converter::Converter(std::span<const Task> tasks, const Wishes& wishes, bool overwrite)
    : tasks_(tasks),
      workers_(
          std::clamp<size_t>(std::ranges::count_if(tasks, &Task::is_open), 1, available_cores())),
      workshop_{Context(context_for(wishes.engine, workers_)), wishes, OutputWriter(overwrite),
                [this] {
                  if (stopped_ || stop_was_asked()) {
                    throw Stopped();
                  }
                }} {}

void Converter::run(const std::function<void(const Task&, const Outcome&)>& report,
                    const std::function<void(size_t)>& show_progress) {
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

void Converter::report_in_order(const std::function<void(const Task&, const Outcome&)>& report,
                                const std::function<void(size_t)>& show_progress) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  while (working_ > 0 || !finished_.empty()) {
    const auto has_next = [this] { return finished_.contains(reported_); };
    finished_more_.wait_for(lock, 100ms, [&] { return has_next() || working_ == 0; });
    const auto next = has_next() ? finished_.extract(reported_) : decltype(finished_)::node_type();
    const size_t done = done_;
    const size_t first = reported_;
    reported_ += next ? next.mapped().size() : 0;
    reported_more_.notify_all();
    lock.unlock();
    for (size_t i = 0; next && i < next.mapped().size(); ++i) {
      const Outcome& outcome = next.mapped()[i];
      if (const Task& task = tasks_[first + i];
          !task.is_open() || outcome.error || outcome.decoder) {
        report(task, outcome);
      }
    }
    show_progress(done);
    lock.lock();
  }
}

void Converter::work() {
  std::span<const Task> tasks;
  std::vector<Outcome> outcomes;
  const auto hand_in = [&] {
    const std::lock_guard lock(mutex_);
    if (!tasks.empty()) {
      done_ += tasks.size();
      outcomes.resize(tasks.size());
      finished_.emplace(tasks.data() - tasks_.data(), std::exchange(outcomes, {}));
      finished_more_.notify_one();
    }
  };
  try {
    Worker worker(workshop_);
    for (tasks = take_tasks(); !tasks.empty(); tasks = take_tasks()) {
      outcomes.resize(tasks.size());
      worker.convert(tasks, outcomes);
      hand_in();
    }
  } catch (const Stopped&) {
    stop();
  } catch (...) {
    stop();
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  hand_in();
  const std::lock_guard lock(mutex_);
  --working_;
  finished_more_.notify_one();
}

// Toward the end the shares shrink, so that the workers end together.
std::span<const Task> Converter::take_tasks() {
  std::unique_lock lock(mutex_);
  reported_more_.wait(lock, [this] { return stopped_ || taken_ - reported_ < kMostUnreported; });
  const size_t left = stopped_ ? 0 : tasks_.size() - taken_;
  const size_t count = std::min(divide_up(left, 2 * workers_), kMostTasksAtOnce);
  return tasks_.subspan(std::exchange(taken_, taken_ + count), count);
}

void Converter::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  reported_more_.notify_all();
}

}  // namespace pixrush::cli
