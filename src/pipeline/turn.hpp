// The calls that one thread submits reach the GPU in that order.
//
// Left to race, they interleave and so finish together. Their caller, who waits for the oldest,
// then submits the next ones all at once, and the GPU idles while the host prepares them.
#pragma once

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "core/interruption.hpp"

namespace pixrush::pipeline {

class Turn {
 public:
  explicit Turn(std::shared_future<void> earlier) : earlier_(std::move(earlier)) {}

  [[nodiscard]] bool has_come() const { return is_over(earlier_); }
  void wait(Interruption& interruption) const {
    while (earlier_.valid() &&
           earlier_.wait_for(Interruption::kPeriod) != std::future_status::ready) {
      interruption.check();
    }
  }
  // Lets the next call go. So does the destructor.
  void pass() { over_ = {}; }

 private:
  friend class Turns;

  static bool is_over(const std::shared_future<void>& turn) {
    return !turn.valid() || turn.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  std::shared_future<void> earlier_;
  std::promise<void> over_;  // Abandoning it makes its future ready.
};

class Turns {
 public:
  // After the last one that the calling thread took.
  std::shared_ptr<Turn> take() {
    const std::lock_guard lock(mutex_);
    std::erase_if(last_, [](const auto& entry) { return Turn::is_over(entry.second); });
    std::shared_future<void>& last = last_[std::this_thread::get_id()];
    auto turn = std::make_shared<Turn>(last);
    last = turn->over_.get_future();
    return turn;
  }

 private:
  std::mutex mutex_;
  std::map<std::thread::id, std::shared_future<void>> last_;
};

}  // namespace pixrush::pipeline
