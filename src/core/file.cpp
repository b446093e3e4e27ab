#include "core/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "core/base.hpp"
#include "core/limits.hpp"
#include "core/stream_copy.hpp"

namespace pixrush {
namespace {

// The kernel fetches each line of the cache that it overwrites, so reading into a buffer that stays
// in the cache and then streaming the bytes out is faster.
size_t read_past_cache(const Descriptor& file, u64 offset, u8* into, size_t size) {
  constexpr size_t kBufferBytes = 128 << 10;
  thread_local std::vector<u8> buffer(kBufferBytes);
  size_t done = 0;
  for (size_t got = kBufferBytes; done < size && got == kBufferBytes; done += got) {
    got = read_at(file, offset + done, buffer.data(), std::min(kBufferBytes, size - done));
    stream_copy(into + done, buffer.data(), got);
  }
  stream_fence();
  return done;
}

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
[[maybe_unused]] const int kForkHandler =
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

void fail_with_errno(std::string_view action) {
  const int number = errno;
  throw Error(ErrorKind::io, concat(action, ": ", std::generic_category().message(number)), number);
}

Descriptor open_to_read(const std::string& path, Descriptor::Use use, CancelToken& cancel) {
  // The system would open the path up to the zero byte.
  if (path.find('\0') != std::string::npos) {
    fail(ErrorKind::invalid_argument, "the path goes on after a zero byte");
  }
  Descriptor file = Descriptor::open(path.c_str(), O_RDONLY | O_NONBLOCK, use, cancel);
  if (file.get() < 0) {
    fail_with_errno("cannot open the file");
  }
  return file;
}

size_t read_at(const Descriptor& file, u64 offset, u8* into, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t got =
        pread(file.get(), into + done, size - done, static_cast<off_t>(offset + done));
    if (got == 0) {
      break;
    }
    if (got < 0 && errno != EINTR) {
      fail_with_errno("cannot read the file");
    }
    done += std::max<ssize_t>(got, 0);
  }
  return done;
}

std::optional<size_t> read_some(const Descriptor& file, std::span<u8> into) {
  pollfd readable{file.get(), POLLIN, 0};
  if (poll(&readable, 1, CancelToken::kPeriod.count()) <= 0) {
    return std::nullopt;
  }
  const ssize_t got = read(file.get(), into.data(), into.size());
  if (got < 0 && errno != EINTR && errno != EAGAIN) {
    fail_with_errno("cannot read the file");
  }
  return got < 0 ? std::nullopt : std::optional<size_t>(got);
}

std::vector<u8> read_pipe(const Descriptor& file, const Limits& limits, CancelToken& cancel) {
  std::vector<u8> bytes;
  std::vector<u8> buffer(64 << 10);
  for (std::optional<size_t> got; got != 0; cancel.check()) {
    got = read_some(file, buffer);
    bytes.insert(bytes.end(), buffer.data(), buffer.data() + got.value_or(0));
    check_file_bytes(bytes.size(), limits);
  }
  return bytes;
}

std::optional<u64> size_of_file(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) {
    fail_with_errno("cannot open the file");
  }
  return S_ISREG(status.st_mode) ? std::optional<u64>(status.st_size) : std::nullopt;
}

Bytes read_whole(const Descriptor& file, std::optional<u64> size, const Limits& limits,
                 CancelToken& cancel, const std::function<ReadTarget(size_t)>& allocate) {
  if (!size) {
    const std::vector<u8> bytes = read_pipe(file, limits, cancel);
    u8* into = allocate(bytes.size()).memory;
    std::ranges::copy(bytes, into);
    return {into, bytes.size()};
  }
  check_file_bytes(*size, limits);
  const auto [into, bypasses_cache] = allocate(*size);
  return {into, (bypasses_cache ? read_past_cache : read_at)(file, 0, into, *size)};
}

Bytes read_file(const std::string& path, const Limits& limits, CancelToken& cancel,
                const std::function<ReadTarget(size_t)>& allocate) {
  const Descriptor file = open_to_read(path, Descriptor::Use::short_lived, cancel);
  return read_whole(file, size_of_file(file), limits, cancel, allocate);
}

void read_exactly(const Descriptor& file, u64 offset, ReadTarget into, size_t size) {
  if ((into.bypasses_cache ? read_past_cache : read_at)(file, offset, into.memory, size) < size) {
    fail(ErrorKind::truncated, "the file has become shorter since it was first read");
  }
}

Bytes read_range(const FileRange& range, const Limits& limits, CancelToken& cancel,
                 const std::function<ReadTarget(size_t)>& allocate) {
  check_file_bytes(range.bytes, limits);
  const Descriptor own =
      range.file ? Descriptor(-1) : open_to_read(range.path, Descriptor::Use::short_lived, cancel);
  const Descriptor& file = range.file ? *range.file : own;
  const ReadTarget into = allocate(range.bytes);
  read_exactly(file, range.offset_bytes, into, range.bytes);
  return {into.memory, range.bytes};
}

std::vector<u8> read_file(const std::string& path, const Limits& limits) {
  std::vector<u8> bytes;
  CancelToken none;
  const Bytes read = read_file(path, limits, none, [&](size_t size) {
    bytes.resize(size);
    return ReadTarget{bytes.data()};
  });
  bytes.resize(read.size());
  return bytes;
}

}  // namespace pixrush
