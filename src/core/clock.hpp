#pragma once

#include <ctime>

namespace pixrush {

// Reads a POSIX clock in seconds. <chrono> has no clocks of CPU time.
inline double clock_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace pixrush
