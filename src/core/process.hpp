// A forked child has its parent's objects, but none of their threads, and locks that nobody will
// release. So it may neither use them nor destroy them.
#pragma once

#include <unistd.h>

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace pixrush {

// The process in which it was made.
class Process {
 public:
  [[nodiscard]] bool is_this() const { return id_ == getpid(); }

 private:
  pid_t id_ = getpid();
};

// Takes an owner's place, and never lets go.
template <class Owner>
void abandon(Owner owner) {
  alignas(Owner) std::array<std::byte, sizeof(Owner)> grave{};
  std::construct_at(reinterpret_cast<Owner*>(grave.data()), std::move(owner));
}

}  // namespace pixrush
