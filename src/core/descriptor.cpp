#include "core/descriptor.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <thread>

#include "core/base.hpp"

namespace pixrush {
namespace {

using Clock = std::chrono::steady_clock;

// Counts the descriptors that will soon be free again. There is no lock, so threads that get a
// descriptor never wait for each other, and a fork can leave nothing locked.
struct ShortLivedDescriptors {
  // This count includes the calls of open(2) in progress, which take a descriptor as they start.
  std::atomic<int> held = 0;
  std::atomic<u64> closed = 0;
  // The time since which every open(2) has lacked a descriptor, or the epoch if the last got one.
  std::atomic<Clock::time_point> exhausted_since{};

  static ShortLivedDescriptors& of_process() {
    static constinit ShortLivedDescriptors all;
    return all;
  }

  // Other code, even malloc, also holds descriptors for moments. All threads share one grace period
  // for that, so a long list of files does not wait once for each file.
  bool has_been_exhausted_for_long() {
    constexpr std::chrono::milliseconds kGracePeriod{250};
    Clock::time_point since{};
    return !exhausted_since.compare_exchange_strong(since, Clock::now()) &&
           Clock::now() - since > kGracePeriod;
  }

  void count_as_closed() {
    // This comes first, so a thread that sees `held` at 0 also sees that a descriptor was closed.
    ++closed;
    --held;
  }
};

// A forked child has none of the threads that would close the parent's short-lived descriptors.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { ShortLivedDescriptors::of_process().held = 0; });

}  // namespace

Descriptor Descriptor::open(const char* path, int flags, Use use, CancelToken& cancel,
                            mode_t mode) {
  // Meanwhile the threads that close a file open their next one, so the wait costs little speed.
  constexpr std::chrono::milliseconds kRetryPeriod{1};
  ShortLivedDescriptors& counts = ShortLivedDescriptors::of_process();
  while (true) {
    const u64 closed_before = counts.closed;
    ++counts.held;
    Descriptor file(::open(path, flags | O_CLOEXEC, mode));
    if (file.number_ >= 0) {
      counts.exhausted_since = Clock::time_point();
    }
    if (file.number_ >= 0 && use == Use::short_lived) {
      file.use_ = use;
      return file;
    }
    if (file.number_ >= 0 || (errno != EMFILE && errno != ENFILE)) {
      counts.count_as_closed();
      return file;
    }
    if (--counts.held == 0 && counts.closed == closed_before &&
        counts.has_been_exhausted_for_long()) {
      return file;
    }
    std::this_thread::sleep_for(kRetryPeriod);
    cancel.check();
  }
}

bool Descriptor::close() {
  if (number_ < 0) {
    return true;
  }
  const bool succeeded = ::close(std::exchange(number_, -1)) == 0;
  if (use_ == Use::short_lived) {
    ShortLivedDescriptors::of_process().count_as_closed();
  }
  return succeeded;
}

}  // namespace pixrush
