// The bounded GPU memory in which calls work. A block comes back by event, so a call that is short
// of memory waits for older work on the GPU, whichever call that belongs to.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "gpu/device/offset.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::gpu {

class WorkspacePool {
 public:
  // Even work that needs no memory takes the smallest block. `make_room` frees what else the
  // context keeps on a GPU that is full.
  WorkspacePool(size_t max_bytes, std::function<void()> make_room)
      : make_room_(std::move(make_room)),
        pool_(MemoryKind::device, std::max(max_bytes, Pool::kAlignment)) {}

  // Waits for room, lets `enqueue` put work on the lane, and seals the lane. The workspace is free
  // again when that work is done. Throws `out_of_memory` if no waiting can make room.
  void run(size_t bytes, const std::shared_ptr<OwnedStream>& owned_stream,
           const std::function<void(Workspace)>& enqueue);
  // The same on a caller's stream, whose last block serves again at once if it is large enough.
  void run(size_t bytes, Stream stream, u64 stream_id,
           const std::function<void(Workspace)>& enqueue);
  // For a caller who has waited for the lane.
  void release(const OwnedStream& owned_stream);

  // A block that comes back when it is dropped, for work in which the host takes a step.
  class Hold {
   public:
    Hold(WorkspacePool& pool, Block block) : pool_(&pool), block_(std::move(block)) {}
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      block_.reset();
      pool_->end_enqueueing({});
    }

    [[nodiscard]] Workspace workspace() const { return {block_.get()}; }

   private:
    WorkspacePool* pool_;
    Block block_;
  };
  // Waits for room as run() does. But two holders could wait for each other, so one who has a hold
  // gets null instead, and must let its own go.
  std::unique_ptr<Hold> hold(size_t bytes, bool has_hold);

  void trim();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes(); }
  [[nodiscard]] size_t max_bytes() const { return pool_.max_bytes(); }

 private:
  // On a lane, or else on a caller's stream.
  struct Running {
    Block block;
    std::shared_ptr<OwnedStream> owned_stream;
    std::shared_ptr<Event> done{};
    u64 stream_id = 0;
  };

  Block lease(size_t bytes, bool has_hold);
  Block take_over(size_t bytes, u64 stream_id);
  void drop_finished_streams();
  void end_enqueueing(Running running);

  std::function<void()> make_room_;
  Recycler<Event> events_;
  Pool pool_;
  std::mutex mutex_;
  std::condition_variable enqueued_;
  std::deque<Running> running_;
  int enqueueing_ = 0;  // Blocks that are held, or lent and not yet running.
};

}  // namespace pixrush::gpu
