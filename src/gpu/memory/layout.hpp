#pragma once

#include <utility>
#include <vector>

#include "gpu/device/offset.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::gpu {

inline void add_tasks(std::vector<Task>& tasks, size_t item, u32 count) {
  for (u32 index = 0; index < count; ++index) {
    tasks.push_back({static_cast<u32>(item), index});
  }
}

// Hands out the regions of a workspace, one after the other.
class Layout {
 public:
  static constexpr size_t kAlignment = 128;  // A line of the GPU's caches.

  template <class T>
  Offset<T> reserve(size_t count) {
    const size_t start = bytes_;
    const size_t end = start + count * sizeof(T);
    bytes_ = round_up(end + guard_bytes_, kAlignment);
    if (guard_bytes_ > 0) {
      gaps_.emplace_back(end, bytes_ - end);
    }
    return {start};
  }

  [[nodiscard]] size_t bytes() const { return bytes_; }

  // Lets the emulator catch a kernel that strays from one region toward the next.
  void guard(Workspace workspace) const {
    for (const auto& [start, size] : gaps_) {
      driver::mark_off_limits(workspace.base + start, size);
    }
  }

  // The same in a stream's order, for a workspace that its earlier work has laid out otherwise.
  void guard(Workspace workspace, Stream stream) const {
    driver::mark_fresh_on(stream, workspace.base, bytes_);
    for (const auto& [start, size] : gaps_) {
      driver::mark_off_limits_on(stream, workspace.base + start, size);
    }
  }

 private:
  size_t guard_bytes_ = driver::guard_bytes();
  size_t bytes_ = 0;
  std::vector<std::pair<size_t, size_t>> gaps_;
};

}  // namespace pixrush::gpu
