// File descriptors, of which a process may have fewer to spare than it has threads.
#pragma once

#include <sys/types.h>

#include <utility>

#include "core/cancel_token.hpp"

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

}  // namespace pixrush
