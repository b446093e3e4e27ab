// File descriptors, of which a process may have fewer to spare than it has threads.
#pragma once

#include <sys/types.h>

#include <utility>

#include "core/cancel_token.hpp"

namespace pixrush {

// Owns a file descriptor.
class Descriptor {
 public:
  // Other threads may wait for a brief one to be closed. So its owner must open no other file
  // meanwhile, and wait for no thread that does.
  enum class Use { brief, lasting };

  static constexpr mode_t kEveryoneMayReadAndWrite = 0666;  // The umask is taken off.

  // As open(2): after a failure get() is negative, and errno says why. While the process or the
  // system has no descriptor free, it waits for brief ones, and fails only if none is open and no
  // descriptor has been free for a quarter of a second.
  static Descriptor open(const char* path, int flags, Use use, CancelToken& cancel,
                         mode_t mode = kEveryoneMayReadAndWrite);

  // A lasting one.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), use_(other.use_) {}
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return number_; }
  // Returns whether all went well. If not, errno says why.
  bool close();

 private:
  int number_;
  Use use_ = Use::lasting;
};

}  // namespace pixrush
