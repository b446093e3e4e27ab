// A forked child inherits its parent's objects without their threads, and with locks that no thread
// will release. So the child may neither use those objects nor destroy them.
#pragma once

#include <unistd.h>

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace pixrush {

// Returns getpid() without its system call, which each call of an operator would make several
// times.
pid_t current_process_id();

// Remembers the process in which this object was made.
class Process {
 public:
  [[nodiscard]] bool is_current() const { return id_ == current_process_id(); }

 private:
  pid_t id_ = current_process_id();
};

// Takes ownership of an object and never runs its destructor.
template <class Owner>
void leak(Owner owner) {
  alignas(Owner) std::array<std::byte, sizeof(Owner)> storage{};
  std::construct_at(reinterpret_cast<Owner*>(storage.data()), std::move(owner));
}

}  // namespace pixrush
