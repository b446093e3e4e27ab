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

// Assigns consecutive regions of a workspace.
class Layout {
 public:
  static constexpr size_t kAlignment = 128;  // The size of a line of the GPU's caches.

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
      driver::mark_inaccessible(workspace.base + start, size);
    }
  }

  // Guards the regions in stream order, since the stream's earlier work may use another layout of
  // the workspace.
  void guard(Workspace workspace, Stream stream) const {
    driver::mark_uninitialized_on(stream, workspace.base, bytes_);
    for (const auto& [start, size] : gaps_) {
      driver::mark_inaccessible_on(stream, workspace.base + start, size);
    }
  }

 private:
  size_t guard_bytes_ = driver::guard_bytes();
  size_t bytes_ = 0;
  std::vector<std::pair<size_t, size_t>> gaps_;
};

}  // namespace pixrush::gpu
