// Memory that is allocated from the system in slabs, and leased in blocks.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "gpu/driver/driver.hpp"

namespace pixrush::gpu {

struct Deallocate {
  MemoryKind kind;
  int device = -1;
  void operator()(u8* memory) const noexcept;
};
using Allocation = std::unique_ptr<u8, Deallocate>;

// Allocates uninitialised memory directly from the system. Returns null if there is too little.
Allocation try_allocate(MemoryKind kind, size_t bytes);
// Allocates like try_allocate(), but throws `out_of_memory` if there is too little.
Allocation allocate(MemoryKind kind, size_t bytes);

class Pool;

struct ReturnToPool {
  Pool* pool = nullptr;
  size_t bytes = 0;
  void operator()(u8* memory) const noexcept;
};
// A leased block, aligned to 256 bytes. The GPU must be done with a block when it is dropped.
using Block = std::unique_ptr<u8, ReturnToPool>;

// A pool is thread-safe, and must outlive its blocks.
class Pool {
 public:
  static constexpr size_t kAlignment = 256;

  // A user may keep a result for any time, and its whole slab with it. So a pool of results leases
  // no small block from a large slab.
  enum class Use { scratch, results };

  explicit Pool(MemoryKind kind, size_t max_bytes = std::numeric_limits<size_t>::max())
      : Pool(kind, Use::scratch, max_bytes) {}
  Pool(MemoryKind kind, Use use, size_t max_bytes = std::numeric_limits<size_t>::max())
      : kind_(kind), use_(use), max_bytes_(max_bytes / kAlignment * kAlignment) {}

  // Leases a block from an existing slab. Returns null if no slab has space.
  Block reuse(size_t bytes);
  // Returns null if the pool would exceed its limit, or the system has too little memory. This
  // function never waits for the GPU. A caller that knows how much it will need may give the size
  // for a new slab.
  Block try_lease(size_t bytes, std::optional<size_t> wanted_slab_bytes = {});

  // Returns the unused slabs to the system. Freeing pinned slabs waits for the GPU.
  void trim();
  [[nodiscard]] size_t held_bytes() const;
  [[nodiscard]] size_t max_bytes() const { return max_bytes_; }

 private:
  friend struct ReturnToPool;
  struct Slab {
    Allocation memory;
    size_t bytes;
    size_t first_block_bytes;  // The slab was made for a block of this size.
    std::map<u8*, size_t> gaps;
    [[nodiscard]] bool unused() const { return gaps.size() == 1 && gaps.begin()->second == bytes; }
  };

  static size_t padded(size_t bytes);
  [[nodiscard]] size_t max_slab_bytes_for(size_t block_bytes) const;
  [[nodiscard]] size_t new_slab_bytes(size_t block_bytes, size_t pool_bytes) const;
  Slab& slab_of(const u8* memory);
  void add_gap(Slab& slab, u8* start, size_t bytes);
  void remove_gap(Slab& slab, u8* start, size_t bytes);
  Block suballocate(size_t bytes);
  bool add_slab(size_t bytes, size_t first_block_bytes);
  void drop_unused_slabs(size_t min_bytes = 0,
                         size_t max_bytes = std::numeric_limits<size_t>::max());
  void free_block(u8* memory, size_t bytes);

  MemoryKind kind_;
  Use use_;
  size_t max_bytes_;
  mutable std::mutex mutex_;
  std::map<const u8*, Slab> slabs_;                // The key is the slab's first byte.
  std::set<std::pair<size_t, u8*>> gaps_by_size_;  // The gaps of all slabs.
  size_t held_bytes_ = 0;
};

}  // namespace pixrush::gpu
