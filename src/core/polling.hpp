// Waiting for something that is expected within microseconds.
#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace pixrush {

using PollClock = std::chrono::steady_clock;

// Spins until is_done() is true or the time has passed, and returns its last answer. Other threads
// that want the core get it meanwhile.
template <class IsDone>
bool spin_for(std::chrono::nanoseconds time, const IsDone& is_done) {
  if (is_done()) {
    return true;
  }
  const auto deadline = PollClock::now() + time;
  do {
    std::this_thread::yield();
    if (is_done()) {
      return true;
    }
  } while (PollClock::now() < deadline);
  return false;
}

// Polls is_done() for half a millisecond, and returns its last answer. It sleeps until `earliest`,
// then spins for a moment, and then sleeps between the polls.
bool poll_briefly(const std::function<bool()>& is_done, PollClock::time_point earliest = {});

}  // namespace pixrush
