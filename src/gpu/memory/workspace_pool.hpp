// The bounded GPU scratch memory of calls. A block is freed when its event completes, so a call
// that is short of memory waits for older work on the GPU, whichever call that work belongs to.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/device/offset.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::gpu {

class WorkspacePool {
 public:
  // Even work that needs no memory takes the smallest block. `trim_others` frees the context's
  // other GPU memory when the GPU is full.
  WorkspacePool(size_t max_bytes, std::function<void()> trim_others)
      : trim_others_(std::move(trim_others)),
        pool_(MemoryKind::device, std::max(max_bytes, Pool::kAlignment)) {}

  // Waits for memory, lets `enqueue` put work on the stream, and records the stream's event. The
  // block is free again when that work is done. Throws `out_of_memory` if waiting cannot free
  // enough. Work with a `limit` waits for other such work, rather than grow the pool past that.
  void run(size_t bytes, const std::shared_ptr<OwnedStream>& owned_stream, Wait how,
           const std::function<void(Workspace)>& enqueue, std::optional<size_t> limit = {});
  // Runs work on a caller's stream. That stream's previous block is reused at once if it fits.
  void run(size_t bytes, Stream stream, u64 stream_id,
           const std::function<void(Workspace)>& enqueue);
  // Frees the blocks of a stream that the caller has waited for.
  void release(const OwnedStream& owned_stream);

  // A block that the destructor frees, for work that has a step on the host between its launches.
  class Reservation {
   public:
    Reservation(WorkspacePool& pool, Block block) : pool_(&pool), block_(std::move(block)) {}
    ~Reservation() {
      block_.reset();
      pool_->end_enqueueing({});
    }

    [[nodiscard]] Workspace workspace() const { return {block_.get()}; }

   private:
    WorkspacePool* pool_;
    Block block_;
  };
  // Waits for memory as run() does. But two threads with reservations could wait for each other, so
  // a caller that already has a reservation gets null instead, and must release it first.
  std::unique_ptr<Reservation> reserve(size_t bytes, bool has_reservation);

  void trim();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes(); }
  [[nodiscard]] size_t max_bytes() const { return pool_.max_bytes(); }

 private:
  // Work on an owned stream, or else on the caller's stream that `done` and `stream_id` describe.
  struct Running {
    Block block;
    std::shared_ptr<OwnedStream> owned_stream;
    std::shared_ptr<Event> done{};
    u64 stream_id = 0;
    bool is_limited = false;
  };

  Block lease_within(size_t bytes, size_t limit);
  Block lease(size_t bytes, bool has_reservation);
  Block reuse_stream_block(size_t bytes, u64 stream_id);
  void drop_finished_streams();
  void end_enqueueing(Running running);

  std::function<void()> trim_others_;
  ObjectPool<PolledEvent> events_;
  Pool pool_;
  std::mutex mutex_;
  std::condition_variable enqueued_;
  std::deque<Running> running_;
  int enqueueing_ = 0;  // The number of blocks that are reserved, or leased and not yet running.
};

}  // namespace pixrush::gpu
