// GPU memory for results.
//
// When a result is dropped, kernels of its user's may still be reading it. Their stream may be gone
// by then too, so it is never touched. Instead the block rests until the next call on that stream
// has seen the stream catch up, or until one wait for the whole device clears many blocks at once.
#pragma once

#include <memory>
#include <mutex>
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
  Fence place_fence(Stream stream);
  // Throws `out_of_memory`.
  Block lease(size_t bytes);
  void retire(Block block, u64 stream_id);

  // Waits for the device, and frees all that is not in use.
  void trim();
  [[nodiscard]] size_t held_bytes() const { return pool_.held_bytes(); }

 private:
  struct Resting {
    Block block;
    u64 stream_id;
    std::shared_ptr<Event> safe_after;
  };

  // Returns the bytes that still rest.
  size_t wake_safe_blocks();
  void wake_all_blocks();

  Recycler<Event> events_;
  Pool pool_{MemoryKind::device};
  std::mutex mutex_;
  std::vector<Resting> resting_;
};

}  // namespace pixrush::gpu
