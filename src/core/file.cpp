#include "core/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/limits.hpp"

namespace pixrush {
namespace {

// Returns less than `size` only at the file's end.
size_t read_up_to(const Descriptor& file, u8* into, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t got = read(file.get(), into + done, size - done);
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

}  // namespace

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

Bytes read_file(const std::string& path, const Limits& limits, CancelToken& cancel,
                const std::function<u8*(size_t)>& allocate) {
  const Descriptor file = open_to_read(path, Descriptor::Use::short_lived, cancel);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) {
    fail_with_errno("cannot open the file");
  }
  if (!S_ISREG(status.st_mode)) {
    const std::vector<u8> bytes = read_pipe(file, limits, cancel);
    u8* into = allocate(bytes.size());
    std::ranges::copy(bytes, into);
    return {into, bytes.size()};
  }
  check_file_bytes(status.st_size, limits);
  u8* into = allocate(status.st_size);
  return {into, read_up_to(file, into, status.st_size)};
}

std::vector<u8> read_file(const std::string& path, const Limits& limits) {
  std::vector<u8> bytes;
  CancelToken none;
  const Bytes read = read_file(path, limits, none, [&](size_t size) {
    bytes.resize(size);
    return bytes.data();
  });
  bytes.resize(read.size());
  return bytes;
}

}  // namespace pixrush
