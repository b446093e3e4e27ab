// The bound on a CPU decode whose work nothing in its headers bounds.
#pragma once

#include <chrono>
#include <string_view>

#include "core/base.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// It counts the CPU time of the thread that makes it, so that busy cores refuse no more files.
class TimeLimit {
 public:
  TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes);

  // Throws `too_large` once the time is up. `kind` names the kind of file for the message.
  void check(std::string_view kind) const;

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  double start_seconds_;
  // The thread's own clock takes a system call, and runs no faster than this one.
  Clock::time_point start_ = Clock::now();
};

}  // namespace pixrush
