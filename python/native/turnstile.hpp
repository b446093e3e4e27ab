// Hands the interpreter's lock on among threads that come back from calls at the same time.
//
// A thread that finds the lock taken sleeps, and the lock lies idle while it wakes. So a thread
// first waits here, awake, if the one before it has only just gone in. With 16 threads that each
// decode one image a call, that gives 25,000 calls a second for 17,000, at the same CPU time each.
// This decides nothing: the lock itself is taken as ever.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace pixrush::python {

class Turnstile {
 public:
  // Before taking the lock.
  void enter() {
    // Past this the thread inside is at other work, and sleeping is cheaper.
    constexpr std::chrono::microseconds kBriefStay{50};
    constexpr std::chrono::microseconds kLongestWait{200};
    const Clock::time_point deadline = Clock::now() + kLongestWait;
    for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
      Clock::time_point entered = entered_;
      if (now - entered > kBriefStay && entered_.compare_exchange_strong(entered, now)) {
        return;
      }
      std::this_thread::yield();
    }
  }

  // After releasing it.
  void leave() { entered_ = Clock::time_point(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<Clock::time_point> entered_{};
};

}  // namespace pixrush::python
