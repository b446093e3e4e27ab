// GPU memory for results.
//
// When a result is dropped, kernels of its user's may still be reading it. Their stream may be gone
// by then too, so it is never touched. Instead the block rests until the next call on that stream
// has seen the stream catch up, or until one wait for the whole device clears many blocks at once.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/pool.hpp"
#include "gpu/stream.hpp"

namespace pixrush::gpu {

// The point on a caller's stream after which a call's work runs.
struct Fence {
  std::shared_ptr<Event> event;
  u64 stream_id = 0;
};

class OutputPool {
 public:
  // `make_room` frees what else the context keeps on a GPU that is full.
  explicit OutputPool(std::function<void()> make_room) : make_room_(std::move(make_room)) {}

  Fence place_fence(Stream stream);
  // Throws `out_of_memory`.
  Block lease(size_t bytes);
  // For work on that very stream, which may therefore have a block that the stream still uses.
  Block lease(size_t bytes, Stream stream, u64 stream_id);
  // Without an id, any stream may still be reading the block.
  void retire(Block block, std::optional<u64> stream_id);

  // Waits for the device, and frees all that is not in use.
  void trim();
  // The same now, and again before the next lease: by then a call that failed has let its result
  // go, and a small block there would keep all of that from others.
  void make_room();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes(); }

 private:
  struct Resting {
    Block block;
    u64 stream_id;
    std::shared_ptr<Event> safe_after;
  };

  // Moves the retired blocks to those that rest, and returns the bytes of the shared ones.
  size_t admit_retired();
  struct Rest {
    size_t bytes;
    size_t blocks;  // Of single streams.
  };
  // Returns what still rests.
  Rest wake_safe_blocks();
  void wake_all_blocks();

  std::function<void()> make_room_;
  std::atomic<bool> must_trim_ = false;
  // While blocks wake they neither rest nor are free, and the pool must not grow for lack of them.
  std::mutex growth_mutex_;
  Recycler<Event> events_;
  Pool pool_{MemoryKind::device};
  std::mutex mutex_;
  std::vector<Resting> resting_;

  // Retiring has a lock of its own, which is never held across a call of the driver. Python drops
  // its images under the interpreter's lock, so a wait there would stop all of its threads.
  std::mutex retired_mutex_;
  std::vector<Resting> retired_;
  // Those of any stream are apart, since there may be thousands, which no call need look at.
  std::vector<Block> shared_;
  size_t shared_bytes_ = 0;
};

}  // namespace pixrush::gpu
