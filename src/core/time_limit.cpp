#include "core/time_limit.hpp"

#include <algorithm>
#include <iomanip>
#include <utility>

#include "core/clock.hpp"
#include "core/fail.hpp"

namespace pixrush {
namespace {

constexpr double kPixelsPerAllowance = 16 << 20;
constexpr double kFileBytesPerAllowance = 10 * kMiB;
// The GPU may have been busy with other files, or other programs.
constexpr double kLargestOtherShare = 0.6;

double thread_seconds() { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

TimeLimit::TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes, double other_seconds,
                     std::function<const char*()> unbounded_kind)
    : unbounded_kind_(std::move(unbounded_kind)),
      seconds_(limits.cpu_seconds *
               std::max({1.0, static_cast<double>(pixels) / kPixelsPerAllowance,
                         static_cast<double>(file_bytes) / kFileBytesPerAllowance})),
      start_seconds_(thread_seconds()) {
  const double used = std::min(other_seconds, kLargestOtherShare * seconds_);
  start_seconds_ -= used;
  check_again_in(seconds_ - used);
}

void TimeLimit::check_again_in(double seconds) {
  earliest_end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                     std::chrono::duration<double>(std::min(seconds, 1.0)));
}

void TimeLimit::check_cpu_time() {
  const double left = seconds_ - (thread_seconds() - start_seconds_);
  if (left > 0) {
    check_again_in(left);
  } else if (const char* kind = unbounded_kind_()) {
    fail(ErrorKind::too_large, "this ", kind, " takes more than the ", std::setprecision(3),
         seconds_, " s of CPU time that the limit cpu_seconds allows");
  } else {
    earliest_end_ = Clock::time_point::max();
  }
}

}  // namespace pixrush
