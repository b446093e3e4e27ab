// The time limit for a CPU decode whose work is not bounded by the file's headers.
#pragma once

#include <chrono>
#include <string_view>

#include "core/base.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// Counts the CPU time of the thread that constructs it, so that a busy machine refuses no more
// files than an idle one.
class TimeLimit {
 public:
  TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes);

  // Throws `too_large` once the time is up. `kind` names the kind of file for the message.
  void check(std::string_view kind) const;

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  double start_seconds_;
  // check() reads this clock first. The thread's CPU clock takes a system call, and never runs
  // faster.
  Clock::time_point start_ = Clock::now();
};

}  // namespace pixrush
