// GPU memory for results.
//
// When a result is dropped, kernels may still be reading it. Their stream may have been destroyed
// by then, so the pool does not touch that stream. Instead the block stays pending until an event
// shows that its readers are done, and the pool grows meanwhile. The next call on a stream records
// the event for that stream.
//
// A block that any stream may read needs a device-wide event. Recording such an event invalidates
// every stream capture, so only a user's own thread does it, and only for many blocks at once.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::gpu {

// A point on a caller's stream.
struct Fence {
  std::shared_ptr<Event> event;  // Null if no event was recorded at the point.
  u64 stream_id = 0;
};

class OutputPool {
 public:
  // The stream id of a reader that may be on any stream.
  static constexpr u64 kAnyStream = ~u64{0};

  // Once `max_pending_bytes` are pending, a lease waits for some of them. `trim_others` frees the
  // context's other GPU memory when the GPU is full.
  OutputPool(size_t max_pending_bytes, std::function<void()> trim_others)
      : max_pending_bytes_(max_pending_bytes), trim_others_(std::move(trim_others)) {}

  // Marks the end of the work that is on the stream so far.
  Fence place_fence(Stream stream);
  // Fences the stream's pending blocks, for a call that need not wait for the stream's work. The
  // result has no event.
  Fence fence_pending_frees(Stream stream);

  // Throws `out_of_memory`.
  Block lease(size_t bytes);
  // Leases a block for work on `stream`. Stream order makes it safe to reuse a pending block that
  // only this stream reads.
  Block lease(size_t bytes, Stream stream, u64 stream_id);
  // Leases a block that the library itself uses and frees. Up to about `total_bytes` of such blocks
  // share one slab, so that their changing sizes neither waste memory nor split results' slabs.
  // Past that total, the lease waits briefly for a gap.
  Block lease_temporary(size_t bytes, size_t total_bytes);
  // Waits briefly for a pending block, if a lease would otherwise grow the pool.
  void wait_to_reuse(size_t bytes);
  // Frees the block once its readers are done. Each reader's work ends at its event. Only the last
  // reader may lack an event, and its work then ends at the current end of its stream.
  void retire(Block block, std::vector<Fence> readers);

  // Waits for the readers of the pending blocks, and frees all memory that is then unused.
  void trim();
  // Trims the pool now, and again before the next lease. By then a call that failed has dropped its
  // result, and a small block in that slab would keep the whole slab from other pools.
  void trim_for_full_gpu();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes() + temporaries_.held_bytes(); }

 private:
  struct PendingFree {
    Block block;
    std::vector<Fence> readers;      // All readers except the one in whose queue the block is.
    std::shared_ptr<Event> event{};  // The end of the work of the queue's reader.
  };
  // The blocks that one stream may still be reading, oldest first.
  struct Queue {
    std::deque<PendingFree> fenced;
    std::deque<PendingFree> unfenced;  // The oldest of these may have a device-wide event.
  };
  struct Backlog {
    size_t bytes = 0;
    size_t bytes_without_event = 0;
    std::shared_ptr<Event> first_event;
  };

  // The caller of these functions must have locked `mutex_`.
  void admit_retired();
  void queue_for_next_reader(PendingFree pending);
  void fence_stream(Stream stream, const Fence& fence);
  void fence_device();
  void reclaim();
  [[nodiscard]] Backlog backlog() const;
  // Returns false if no block waits for an event.
  bool wait_for_a_block(std::unique_lock<std::mutex>& lock);

  size_t max_pending_bytes_;
  std::function<void()> trim_others_;
  ObjectPool<Event> events_;
  Pool pool_{MemoryKind::device, Pool::Use::results};
  Pool temporaries_{MemoryKind::device};

  std::mutex mutex_;
  std::vector<PendingFree> admitted_;  // This is empty between calls, and kept for its capacity.
  std::map<u64, Queue> queues_;        // The key is the stream's id.
  size_t unfenced_shared_bytes_ = 0;   // The unfenced bytes that any stream may read.
  // On a full GPU the library's threads need every block, but may not record a device-wide event.
  // So each call of the user's records one.
  bool is_gpu_full_ = false;
  bool must_trim_ = false;

  // Retiring has a separate lock, which is never held across a call of the driver. Python drops its
  // images under the GIL, so a wait there would stop all of its threads.
  std::mutex retired_mutex_;
  std::vector<PendingFree> retired_;
};

}  // namespace pixrush::gpu
