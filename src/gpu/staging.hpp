// Moving host memory to the GPU at the link's speed.
#pragma once

#include <span>
#include <vector>

#include "core/thread_pool.hpp"
#include "gpu/offset.hpp"
#include "gpu/pool.hpp"
#include "gpu/stream.hpp"
#include "pixrush/image.hpp"

namespace pixrush::gpu {

// Pinned memory if the pool can spare it, and otherwise ordinary memory, which is slower but as
// right. So nobody ever waits for pinned memory.
class HostBuffer {
 public:
  HostBuffer() = default;
  HostBuffer(Pool& pinned, size_t bytes);

  [[nodiscard]] u8* data() const { return pinned_ ? pinned_.get() : pageable_.get(); }
  [[nodiscard]] bool is_pinned() const { return pinned_ != nullptr; }

 private:
  Block pinned_;
  Allocation pageable_{nullptr, Deallocate{MemoryKind::pageable}};
};

// Tells whether buffers are pinned, and asks the driver once for those in one allocation.
class PinnedTest {
 public:
  bool operator()(std::span<const u8> bytes);

 private:
  Location last_;
};

// Copies within the host, on as many threads as the size is worth.
void copy_on_host(std::span<const Copy> copies, ThreadPool& threads);

// Adds the copies of the pixels of `from` to `to`: one, or one for each row if either has gaps.
void add_pixel_copies(const ImageView& to, const ImageView& from, std::vector<Copy>& copies);

// A view of the same shape, with packed rows at `memory`.
inline ImageView packed_at(void* memory, ImageView shape) {
  shape.data = memory;
  shape.pitch_bytes = shape.row_bytes();
  return shape;
}

// Copies whole images to, from or within the GPU, those with packed rows as one transfer.
class ImageTransfer {
 public:
  void add(const ImageView& to, const ImageView& from);
  // Starts after `fence`, and returns when all is copied.
  void run(Lane& lane, const Event& fence) const;

 private:
  std::vector<Copy> packed_;
  std::vector<RowCopy> pitched_;
};

// Gathers scattered host buffers into one transfer to a workspace. Pinned ones go as they are, and
// the others through a staging buffer.
class Upload {
 public:
  // Bytes that lie between two close staged buffers may be overwritten.
  void add(Offset<u8> to, std::span<const u8> bytes, bool pinned);
  // Copies the buffers that are not pinned, which may then go.
  void stage(Pool& pinned, ThreadPool& threads);
  // The upload must then live until the stream has done the transfer.
  void enqueue(Workspace workspace, Stream stream) const;

 private:
  struct Piece {
    Offset<u8> to;
    std::span<const u8> bytes;
  };

  void plan_gather(Pool& pinned);

  std::vector<Piece> direct_;
  std::vector<Piece> staged_;
  HostBuffer staging_;
  HostBuffer slices_;
  u32 slice_count_ = 0;
};

}  // namespace pixrush::gpu
