#include "core/limits.hpp"

#include <algorithm>
#include <iomanip>

namespace pixrush {
namespace {

// At either of these sizes, an arithmetic JPEG of noise takes 1 s, and the slowest valid one 1.8 s.
constexpr double kPixelsPerAllowance = 16 << 20;
constexpr double kFileBytesPerAllowance = 10 * kMiB;

double thread_seconds() { return clock_seconds(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

TimeLimit::TimeLimit(const Limits& limits, u64 pixels, u64 file_bytes)
    : seconds_(limits.cpu_seconds *
               std::max({1.0, static_cast<double>(pixels) / kPixelsPerAllowance,
                         static_cast<double>(file_bytes) / kFileBytesPerAllowance})),
      start_seconds_(thread_seconds()) {}

void TimeLimit::check(std::string_view kind) const {
  if (std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_ &&
      thread_seconds() - start_seconds_ >= seconds_) {
    fail(ErrorKind::too_large, "this ", kind, " takes more than the ", std::setprecision(3),
         seconds_, " s of CPU time that the limit cpu_seconds allows");
  }
}

}  // namespace pixrush
