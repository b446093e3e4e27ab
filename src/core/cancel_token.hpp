// Lets a caller's Poll stop a call on all the threads that work for that call.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "pixrush/options.hpp"

namespace pixrush {

class CancelToken {
 public:
  static constexpr std::chrono::milliseconds kPeriod{50};

  // Makes a token that is never cancelled.
  CancelToken() = default;

  // Calls work(token). If `poll` throws and so stops the work, the exception is rethrown.
  template <class Work>
  static auto watch(const Poll& poll, const Work& work) {
    CancelToken cancel(poll);
    try {
      return work(cancel);
    } catch (const Cancelled&) {
      std::rethrow_exception(cancel.cause_);
    }
  }

  // Throws if the call was cancelled. Any thread may call this, and it is cheap enough for each row
  // of pixels. The exception is not an Error, so it never counts as one image's failure.
  void check() {
    if (is_cancelled()) {
      throw Cancelled();
    }
  }

  bool is_cancelled() noexcept {
    if (poll_ != nullptr && std::this_thread::get_id() == polling_thread_ && !cause_ &&
        Clock::now() >= next_poll_) {
      try {
        (*poll_)();
      } catch (...) {
        cause_ = std::current_exception();
        cancelled_ = true;
      }
      next_poll_ = Clock::now() + kPeriod;
    }
    return cancelled_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Cancelled {};

  explicit CancelToken(const Poll& poll) : poll_(poll ? &poll : nullptr) {}

  const Poll* poll_ = nullptr;
  std::thread::id polling_thread_ = std::this_thread::get_id();
  Clock::time_point next_poll_ = Clock::now() + kPeriod;
  std::exception_ptr cause_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace pixrush
