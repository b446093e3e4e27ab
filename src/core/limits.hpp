// The checks of Limits that every format makes.
#pragma once

#include <chrono>
#include <ctime>
#include <string_view>

#include "core/base.hpp"
#include "core/fail.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

inline void check_pixels(u64 width, u64 height, const Limits& limits) {
  if (width * height > limits.pixels) {
    fail(ErrorKind::too_large, width, " x ", height, " pixels are past the limit of ",
         limits.pixels);
  }
}

// Rejects a large size that the file cannot possibly hold, before the batch allocates memory for
// it. Small images are left to their decoder, which can tell where the data ends.
inline void check_plausible(u64 width, u64 height, u64 file_bytes, u64 max_pixels_per_byte) {
  constexpr u64 kSmallPixels = 4'000'000;
  if (width * height > kSmallPixels && width * height / max_pixels_per_byte > file_bytes) {
    fail(ErrorKind::truncated, "the file's ", file_bytes, " bytes cannot hold ", width, " x ",
         height, " pixels");
  }
}

inline void check_file_bytes(u64 bytes, const Limits& limits) {
  if (bytes > limits.file_bytes) {
    fail(ErrorKind::too_large, "the file is past the limit of ", limits.file_bytes, " bytes");
  }
}

inline void check_metadata_bytes(u64 bytes, const Limits& limits) {
  if (bytes > limits.metadata_bytes) {
    fail(ErrorKind::too_large, "the metadata is past the limit of ", limits.metadata_bytes,
         " bytes");
  }
}

// Reads a POSIX clock in seconds. <chrono> has no clocks of CPU time.
inline double clock_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// The time limit for a CPU decode whose work is not bounded by the file's headers. It counts the
// CPU time of the thread that constructs it, so that a busy machine refuses no more files than an
// idle one.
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
