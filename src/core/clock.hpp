#pragma once

#include <ctime>

namespace pixrush {

// For the clocks of CPU time, which <chrono> lacks.
inline double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace pixrush
