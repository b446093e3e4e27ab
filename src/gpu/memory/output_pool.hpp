// GPU memory for results.
//
// When a result is dropped, kernels may still be reading it. Their stream may be gone by then too,
// so it is never touched. Instead the block rests until an event shows that its readers are done,
// and the pool grows meanwhile. The next call on a stream records the event for that stream.
//
// A block that any stream may read needs an event for the whole GPU. Recording one invalidates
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
  std::shared_ptr<Event> event;  // Null if the point is not marked.
  u64 stream_id = 0;
};

class OutputPool {
 public:
  // In place of a stream's id.
  static constexpr u64 kAnyStream = ~u64{0};

  // Once `max_resting_bytes` rest, a call waits for some of them. `make_room` frees what else the
  // context keeps on a GPU that is full.
  OutputPool(size_t max_resting_bytes, std::function<void()> make_room)
      : max_resting_bytes_(max_resting_bytes), make_room_(std::move(make_room)) {}

  // Marks the end of the work that is on the stream so far.
  Fence place_fence(Stream stream);
  // For a call that need not wait for that work. The result has no event.
  Fence note_stream(Stream stream);

  // Throws `out_of_memory`.
  Block lease(size_t bytes);
  // For work on that very stream, which may therefore have a block that the stream still uses.
  Block lease(size_t bytes, Stream stream, u64 stream_id);
  // Each reader's work ends at its event. For one without, it ends where its stream is now.
  // Only the last may be without.
  void retire(Block block, std::vector<Fence> readers);

  // Waits for the readers of the blocks that rest, and frees all that is then not in use.
  void trim();
  // The same for a GPU that is full, and again before the next lease: by then a call that failed
  // has let its result go, and a small block there would keep all of that from others.
  void make_room();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes(); }

 private:
  struct PendingFree {
    Block block;
    std::vector<Fence> readers;      // All but the one in whose queue it is.
    std::shared_ptr<Event> event{};  // The end of that one's work.
  };
  // The blocks that one stream may still be reading, oldest first.
  struct Queue {
    std::deque<PendingFree> fenced;
    std::deque<PendingFree> unfenced;  // The first of these may have an event for the whole GPU.
  };
  struct Backlog {
    size_t bytes = 0;
    size_t bytes_without_event = 0;
    std::shared_ptr<Event> first_event;
  };

  // These all need the lock.
  void admit_retired();
  void queue_for_next_reader(PendingFree resting);
  void fence_stream(Stream stream, const Fence& fence);
  void fence_device();
  void reclaim();
  [[nodiscard]] Backlog backlog() const;
  // Returns false if no block waits for an event.
  bool wait_for_a_block(std::unique_lock<std::mutex>& lock);

  size_t max_resting_bytes_;
  std::function<void()> make_room_;
  Recycler<Event> events_;
  Pool pool_{MemoryKind::device, Pool::Use::results};

  std::mutex mutex_;
  std::vector<PendingFree> admitted_;  // Empty between calls, and kept for its capacity.
  std::map<u64, Queue> queues_;        // By stream id.
  size_t unfenced_shared_bytes_ = 0;   // Of blocks that any stream may read.
  // Our own threads then need every block, and cannot fence them. So each call of the user's does.
  bool is_gpu_full_ = false;
  bool must_trim_ = false;

  // Retiring has a lock of its own, which is never held across a call of the driver. Python drops
  // its images under the interpreter's lock, so a wait there would stop all of its threads.
  std::mutex retired_mutex_;
  std::vector<PendingFree> retired_;
};

}  // namespace pixrush::gpu
