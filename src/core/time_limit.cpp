#include "core/time_limit.hpp"

#include <algorithm>
#include <ctime>
#include <iomanip>

#include "core/fail.hpp"

namespace pixrush {
namespace {

constexpr double kPixelsPerAllowance = 16 << 20;
constexpr double kFileBytesPerAllowance = 10 * kMiB;
// The GPU may have been busy with other files, or other programs.
constexpr double kLargestGpuShare = 0.6;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

TimeLimit::TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes, double gpu_seconds,
                     const char* what)
    : what_(what),
      seconds_(limits.cpu_seconds *
               std::max({1.0, static_cast<double>(pixels) / kPixelsPerAllowance,
                         static_cast<double>(file_bytes) / kFileBytesPerAllowance})),
      start_seconds_(thread_seconds() - std::min(gpu_seconds, kLargestGpuShare * seconds_)) {}

void TimeLimit::check_cpu_time() {
  const double left = seconds_ - (thread_seconds() - start_seconds_);
  if (left <= 0) {
    fail(ErrorKind::too_large, "this ", what_, " takes more than the ", std::setprecision(3),
         seconds_, " s of CPU time that the limit cpu_seconds allows");
  }
  earliest_end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                     std::chrono::duration<double>(std::min(left, 1.0)));
}

}  // namespace pixrush
