// Lets a caller's Poll stop a call, on all the threads that work for it.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "pixrush/options.hpp"

namespace pixrush {

class CancelToken {
 public:
  static constexpr std::chrono::milliseconds kPeriod{50};

  // One that never comes.
  CancelToken() = default;

  // Calls work(interruption), and throws what `poll` threw if that stopped it.
  template <class Work>
  static auto watch(const Poll& poll, const Work& work) {
    CancelToken cancel(poll);
    try {
      return work(cancel);
    } catch (const Stop&) {
      std::rethrow_exception(cancel.cause_);
    }
  }

  // For any thread, and cheap enough for each row of pixels. What it throws for the poll is no
  // image's failure.
  void check() {
    if (is_cancelled()) {
      throw Stop();
    }
  }

  bool is_cancelled() noexcept {
    if (poll_ != nullptr && std::this_thread::get_id() == leader_ && !cause_ &&
        Clock::now() >= next_poll_) {
      try {
        (*poll_)();
      } catch (...) {
        cause_ = std::current_exception();
        stopped_ = true;
      }
      next_poll_ = Clock::now() + kPeriod;
    }
    return stopped_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Stop {};

  explicit CancelToken(const Poll& poll) : poll_(poll ? &poll : nullptr) {}

  const Poll* poll_ = nullptr;
  std::thread::id leader_ = std::this_thread::get_id();
  Clock::time_point next_poll_ = Clock::now() + kPeriod;
  std::exception_ptr cause_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace pixrush
