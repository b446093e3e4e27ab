// Offsets into a workspace, which are planned before the workspace is leased.
#pragma once

#include "core/base.hpp"

namespace pixrush::gpu {

template <class T>
struct Offset {
  size_t bytes;
};

struct Workspace {
  u8* base;

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return reinterpret_cast<T*>(base + static_cast<std::ptrdiff_t>(offset.bytes));
  }
};

// The work of one thread block: part `index` of the scan, component or image number `item`. With a
// list of tasks, one launch serves images of any sizes.
struct alignas(8) Task {
  u32 item;
  u32 index;
};

struct TaskList {
  Offset<Task> tasks;
  u32 count;
};

}  // namespace pixrush::gpu
