// The bound on a CPU decode whose work nothing in its headers bounds.
#pragma once

#include <chrono>
#include <functional>

#include "core/base.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// It counts the CPU time of the thread that makes it, so that busy cores refuse no more files.
class TimeLimit {
 public:
  // `other_seconds` count too, such as the GPU's. `unbounded_kind` is asked only once the time is
  // up. It names the kind of file for the message, or lifts the limit with null.
  TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes, double other_seconds,
            std::function<const char*()> unbounded_kind);

  // Throws `too_large` once the time is up.
  void check() {
    if (Clock::now() >= earliest_end_) {
      check_cpu_time();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void check_again_in(double seconds);
  void check_cpu_time();

  std::function<const char*()> unbounded_kind_;
  double seconds_;
  double start_seconds_;
  // The thread's own clock takes a system call, and runs no faster than this one.
  Clock::time_point earliest_end_;
};

}  // namespace pixrush
