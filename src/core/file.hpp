// Opening and reading files. A process may have fewer descriptors to spare than it has threads.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// Owns a file descriptor.
class Descriptor {
 public:
  // Other threads may wait for a short-lived descriptor to be closed. So its owner must open no
  // other file meanwhile, and must not wait for a thread that does.
  enum class Use { short_lived, long_lived };

  static constexpr mode_t kDefaultFileMode = 0666;  // The umask is applied to this mode.

  // Works like open(2): after a failure get() is negative, and errno says why. While the process or
  // the system has no free descriptor, it waits for short-lived ones to close. It gives up only if
  // none of them is open and no descriptor has been free for a quarter of a second.
  static Descriptor open(const char* path, int flags, Use use, CancelToken& cancel,
                         mode_t mode = kDefaultFileMode);

  // Takes ownership of a long-lived descriptor.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), use_(other.use_) {}
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return number_; }
  // Returns whether closing succeeded. If it did not, errno says why.
  bool close();

 private:
  int number_;
  Use use_ = Use::long_lived;
};

struct ReadTarget {
  u8* memory;
  bool bypasses_cache = false;  // Whether the GPU is to read most of the bytes, and not the host.
};

// Reads a whole file, or a pipe to its end, into the memory that allocate(size) returns. `allocate`
// must not wait for a thread that opens a file, since that thread may be waiting for this file's
// descriptor.
Bytes read_file(const std::string& path, const Limits& limits, CancelToken& cancel,
                const std::function<ReadTarget(size_t)>& allocate);

// The steps of read_file(). Only a regular file has a size.
std::optional<u64> size_of_file(const Descriptor& file);
Bytes read_whole(const Descriptor& file, std::optional<u64> size, const Limits& limits,
                 CancelToken& cancel, const std::function<ReadTarget(size_t)>& allocate);

std::vector<u8> read_file(const std::string& path, const Limits& limits = {});

// Throws `io` with errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

// Returns a non-blocking descriptor, since a pipe's writer may take any time to connect or to
// write. Throws `io`.
Descriptor open_to_read(const std::string& path, Descriptor::Use use, CancelToken& cancel);
// Reads from a non-blocking descriptor. Returns 0 at the end of the file, and nothing if no byte
// arrives within CancelToken::kPeriod.
std::optional<size_t> read_some(const Descriptor& file, std::span<u8> into);
// Reads a non-blocking descriptor to its end. Throws `io` and `too_large`.
std::vector<u8> read_pipe(const Descriptor& file, const Limits& limits, CancelToken& cancel);

// Reads from an offset of a regular file. Returns less than `size` only at the file's end.
size_t read_at(const Descriptor& file, u64 offset, u8* into, size_t size);

// Reads bytes that a regular file is known to have had, and throws `truncated` if it has shrunk.
void read_exactly(const Descriptor& file, u64 offset, ReadTarget into, size_t size);

struct FileRange {
  std::string path;
  u64 offset_bytes;
  u64 bytes;
  std::shared_ptr<const Descriptor> file{};  // If this is null, each read opens the path.
};

// Reads a part of a regular file, as read_file() reads a whole one.
Bytes read_range(const FileRange& range, const Limits& limits, CancelToken& cancel,
                 const std::function<ReadTarget(size_t)>& allocate);

}  // namespace pixrush
