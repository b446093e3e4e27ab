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

// The descriptors that will soon be free again. It has no lock, so threads that find a descriptor
// never wait for each other, and a fork can leave nothing locked.
struct BriefDescriptors {
  // With the calls of open(2) that are under way, each of which takes one from its start.
  std::atomic<int> held = 0;
  std::atomic<u64> closed = 0;
  // Since when no open(2) has found a descriptor, or the clock's start if the last one did.
  std::atomic<Clock::time_point> exhausted_since{};

  static BriefDescriptors& of_process() {
    static constinit BriefDescriptors all;
    return all;
  }

  // Other code holds descriptors for moments too, even malloc. All threads share the time that they
  // allow for that, so a long list of files does not take it once for each.
  bool has_been_exhausted_for_long() {
    constexpr std::chrono::milliseconds kGracePeriod{250};
    Clock::time_point since{};
    return !exhausted_since.compare_exchange_strong(since, Clock::now()) &&
           Clock::now() - since > kGracePeriod;
  }

  void count_as_closed() {
    ++closed;  // This comes first, so that whoever finds none held also finds that one was closed.
    --held;
  }
};

// A forked child has none of the threads that would close them.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { BriefDescriptors::of_process().held = 0; });

}  // namespace

Descriptor Descriptor::open(const char* path, int flags, Use use, CancelToken& cancel,
                            mode_t mode) {
  // Meanwhile the threads that close a file open their next one, so the wait costs little speed.
  constexpr std::chrono::milliseconds kRetryPeriod{1};
  BriefDescriptors& brief = BriefDescriptors::of_process();
  while (true) {
    const u64 closed_before = brief.closed;
    ++brief.held;
    Descriptor file(::open(path, flags | O_CLOEXEC, mode));
    if (file.number_ >= 0) {
      brief.exhausted_since = Clock::time_point();
    }
    if (file.number_ >= 0 && use == Use::brief) {
      file.use_ = use;
      return file;
    }
    if (file.number_ >= 0 || (errno != EMFILE && errno != ENFILE)) {
      brief.count_as_closed();
      return file;
    }
    if (--brief.held == 0 && brief.closed == closed_before && brief.has_been_exhausted_for_long()) {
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
  const bool went_well = ::close(std::exchange(number_, -1)) == 0;
  if (use_ == Use::brief) {
    BriefDescriptors::of_process().count_as_closed();
  }
  return went_well;
}

}  // namespace pixrush
