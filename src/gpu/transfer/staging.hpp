// Uploading host memory to the GPU at the full speed of PCIe.
#pragma once

#include <span>
#include <vector>

#include "core/task_group.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::gpu {

// Pinned memory if the pool can spare it, and otherwise pageable memory, which is slower but
// equally correct. So no thread ever waits for pinned memory.
class HostBuffer {
 public:
  HostBuffer() = default;
  // A buffer of 0 bytes takes no memory.
  HostBuffer(Pool& pinned, size_t bytes);

  [[nodiscard]] u8* data() const { return pinned_ ? pinned_.get() : pageable_.get(); }
  [[nodiscard]] bool is_pinned() const { return pinned_ != nullptr; }

 private:
  Block pinned_;
  Allocation pageable_{nullptr, Deallocate{MemoryKind::pageable}};
};

// Tells whether buffers are pinned. One driver query serves consecutive buffers in one allocation.
class PinnedQuery {
 public:
  bool operator()(std::span<const u8> bytes);

 private:
  Location last_;
};

// Enqueues a copy between the GPU and the host, on a stream that the library owns. A small copy
// from or to pinned memory ends about 6 microseconds sooner than the copy engine's would.
void copy_soon(const Copy& copy, bool is_pinned, Stream stream);

// Returns how many helper threads are worth waking for a host copy of this size.
size_t copy_helpers(size_t bytes);

// Gathers scattered host buffers into one transfer to a workspace. Pinned buffers are copied
// directly, and the others through a staging buffer.
class Upload {
 public:
  // Bytes that lie between two close staged buffers may be overwritten.
  void add(Offset<u8> to, std::span<const u8> bytes, bool pinned);
  // Adds objects in pageable memory at `end`, suitably aligned, and moves `end` past them.
  template <class T>
  Offset<T> append(size_t& end, const T* first, size_t count) {
    const size_t start = round_up(end, alignof(T));
    end = start + count * sizeof(T);
    add({start}, {reinterpret_cast<const u8*>(first), end - start}, false);
    return {start};
  }
  template <class T>
  Offset<T> append(size_t& end, const std::vector<T>& list) {
    return append(end, list.data(), list.size());
  }
  TaskList append_tasks(size_t& end, const std::vector<Task>& tasks) {
    return {append(end, tasks), static_cast<u32>(tasks.size())};
  }
  // Begins to copy the buffers that are not pinned to the staging buffer. The upload must outlive
  // the returned loop.
  [[nodiscard]] TaskGroup::ParallelFor stage(Pool& pinned, TaskGroup& task_group, size_t rank = 0);
  // Enqueues the transfer, once the loop from stage() has finished. The upload must live until the
  // stream has done the transfer.
  void enqueue(Workspace workspace, Stream stream) const;

 private:
  struct Segment {
    Offset<u8> to;
    std::span<const u8> bytes;
  };

  void plan_gather(Pool& pinned);

  std::vector<Segment> direct_;
  std::vector<Segment> staged_;
  HostBuffer staging_;
  std::vector<Copy> staging_copies_;
  HostBuffer slices_;
  u32 slice_count_ = 0;
};

}  // namespace pixrush::gpu
