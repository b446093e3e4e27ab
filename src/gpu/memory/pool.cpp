#include "gpu/memory/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/fail.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush::gpu {
namespace {

// Slabs grow with the pool, so that a small job holds little and a large one allocates seldom.
constexpr size_t kMinSlabBytes = 4 * kMiB;
constexpr size_t kMaxSharedSlabBytes = 256 * kMiB;
// The slab of a result is at most this many times the result's size, or at most kSmallSlabBytes.
constexpr size_t kMaxSlabRatio = 4;
// Pinned memory is bounded and slow to allocate, so the unused ends of small slabs cost more there.
constexpr size_t kMaxPinnedSlabRatio = 16;
constexpr size_t kSmallSlabBytes = 32 * kMiB;

}  // namespace

void Deallocate::operator()(u8* memory) const noexcept {
  if (kind == MemoryKind::pageable) {
    std::free(memory);
  } else {
    release_on(device, [&] { driver::deallocate(kind, memory); });
  }
}

Allocation try_allocate(MemoryKind kind, size_t bytes) {
  constexpr size_t kAlignment = 256;
  bytes = std::max<size_t>(bytes, 1);
  // Huge pages save a page fault and a miss of the TLB for each 4 KB of pixels.
  constexpr size_t kHugePageBytes = 2 * kMiB;
  const bool is_huge = bytes >= kMinSlabBytes;
  void* memory = nullptr;
  if (kind != MemoryKind::pageable) {
    memory = driver::allocate(kind, bytes);
  } else if (posix_memalign(&memory, is_huge ? kHugePageBytes : kAlignment, bytes) != 0) {
    memory = nullptr;
  } else if (is_huge) {
    madvise(memory, bytes, MADV_HUGEPAGE);  // A system without huge pages refuses, which is fine.
  }
  return {static_cast<u8*>(memory),
          Deallocate{kind, kind == MemoryKind::pageable ? -1 : driver::current_device()}};
}

Allocation allocate(MemoryKind kind, size_t bytes) {
  Allocation memory = try_allocate(kind, bytes);
  if (!memory) {
    constexpr std::array kKinds = {"host", "pinned", "GPU"};
    fail(ErrorKind::out_of_memory, "cannot allocate ", bytes, " bytes of ",
         kKinds.at(static_cast<size_t>(kind)), " memory");
  }
  return memory;
}

void ReturnToPool::operator()(u8* memory) const noexcept { pool->free_block(memory, bytes); }

Block Pool::reuse(size_t bytes) {
  const std::lock_guard lock(mutex_);
  return suballocate(bytes);
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  drop_unused_slabs();
}

size_t Pool::held_bytes() const {
  const std::lock_guard lock(mutex_);
  return held_bytes_;
}

size_t Pool::padded(size_t bytes) { return round_up(std::max<size_t>(bytes, 1), kAlignment); }

size_t Pool::max_slab_bytes_for(size_t block_bytes) const {
  constexpr size_t kAny = std::numeric_limits<size_t>::max();
  const size_t ratio = kind_ == MemoryKind::pinned ? kMaxPinnedSlabRatio : kMaxSlabRatio;
  return use_ == Use::scratch || block_bytes > kAny / ratio
             ? kAny
             : std::max(kSmallSlabBytes, ratio * block_bytes);
}

// The slab has space for a whole number of blocks, which may be slightly larger unless their size
// recurs. It must serve somewhat smaller blocks too, or each size below all earlier ones would get
// a slab of its own.
size_t Pool::new_slab_bytes(size_t block_bytes, size_t pool_bytes) const {
  const bool recurs = std::ranges::any_of(
      slabs_, [&](const auto& entry) { return entry.second.first_block_bytes == block_bytes; });
  const size_t roomy = padded(block_bytes + (recurs ? 0 : block_bytes / 8));
  size_t grown = std::min(std::clamp(pool_bytes, kMinSlabBytes, kMaxSharedSlabBytes),
                          max_slab_bytes_for(block_bytes / 2));
  if (kind_ == MemoryKind::device) {  // A small block does not take much from a model.
    grown = std::min(grown, std::max(kSmallSlabBytes, kMaxSlabRatio * block_bytes));
  }
  return block_bytes <= kMinSlabBytes / 2 ? grown : std::max(roomy, grown / roomy * roomy);
}

Pool::Slab& Pool::slab_of(const u8* memory) {
  return std::prev(slabs_.upper_bound(memory))->second;
}

void Pool::add_gap(Slab& slab, u8* start, size_t bytes) {
  slab.gaps.emplace(start, bytes);
  gaps_by_size_.emplace(bytes, start);
}

void Pool::remove_gap(Slab& slab, u8* start, size_t bytes) {
  slab.gaps.erase(start);
  gaps_by_size_.erase({bytes, start});
}

// Takes the best-fitting gap, which keeps the large gaps for large blocks.
Block Pool::suballocate(size_t bytes) {
  const size_t size = padded(bytes);
  const size_t max_slab_bytes = max_slab_bytes_for(size);
  const auto best_fit =
      std::find_if(gaps_by_size_.lower_bound({size, nullptr}), gaps_by_size_.end(),
                   [&](const auto& gap) { return slab_of(gap.second).bytes <= max_slab_bytes; });
  if (best_fit == gaps_by_size_.end()) {
    return {};
  }
  const auto [gap_bytes, memory] = *best_fit;
  Slab& slab = slab_of(memory);
  if (gap_bytes > size) {
    add_gap(slab, memory + size, gap_bytes - size);
  }
  remove_gap(slab, memory, gap_bytes);
  driver::mark_uninitialized(memory, bytes);
  return {memory, ReturnToPool{this, size}};
}

Block Pool::try_lease(size_t bytes, std::optional<size_t> wanted_slab_bytes) {
  const std::lock_guard lock(mutex_);
  if (Block block = suballocate(bytes)) {
    return block;
  }
  const size_t size = padded(bytes);
  size_t used_bytes = 0;
  for (const auto& [start, slab] : slabs_) {
    used_bytes += slab.unused() ? 0 : slab.bytes;
  }
  if (size > max_bytes_ - used_bytes) {
    return {};
  }
  // Idle slabs of results may be too large to reuse, so they do not count towards the pool's
  // growth.
  const size_t slab_bytes =
      wanted_slab_bytes ? padded(*wanted_slab_bytes)
                        : new_slab_bytes(size, use_ == Use::results ? used_bytes : held_bytes_);
  // Pinned slabs are all kept, since freeing one would wait for the GPU.
  const bool may_free = kind_ != MemoryKind::pinned;
  if (may_free) {  // The new slab replaces the unused slabs whose blocks it can serve.
    drop_unused_slabs(max_slab_bytes_for(0) < slab_bytes ? slab_bytes / 3 : 0, size);
  }
  if (add_slab(std::max(size, std::min(slab_bytes, max_bytes_ - held_bytes_)), size)) {
    return suballocate(bytes);
  }
  if (may_free) {
    drop_unused_slabs();
  }
  return add_slab(size, size) ? suballocate(bytes) : Block();
}

bool Pool::add_slab(size_t bytes, size_t first_block_bytes) {
  if (bytes > max_bytes_ - held_bytes_) {
    return false;
  }
  Allocation memory = try_allocate(kind_, bytes);
  u8* start = memory.get();
  if (start == nullptr) {
    return false;
  }
  driver::mark_inaccessible(start, bytes);
  add_gap(
      slabs_.emplace(start, Slab{std::move(memory), bytes, first_block_bytes, {}}).first->second,
      start, bytes);
  held_bytes_ += bytes;
  return true;
}

void Pool::drop_unused_slabs(size_t min_bytes, size_t max_bytes) {
  for (auto entry = slabs_.begin(); entry != slabs_.end();) {
    Slab& slab = entry->second;
    if (!slab.unused() || slab.bytes < min_bytes || slab.bytes > max_bytes) {
      ++entry;
      continue;
    }
    held_bytes_ -= slab.bytes;
    gaps_by_size_.erase({slab.bytes, slab.memory.get()});
    if (kind_ == MemoryKind::device) {
      release_on(slab.memory.get_deleter().device,
                 [&] { driver::deallocate_unused(slab.memory.release()); });
    }
    entry = slabs_.erase(entry);
  }
}

void Pool::free_block(u8* memory, size_t bytes) {
  const std::lock_guard lock(mutex_);
  driver::mark_inaccessible(memory, bytes);
  Slab& slab = slab_of(memory);
  if (const auto after = slab.gaps.find(memory + bytes); after != slab.gaps.end()) {
    bytes += after->second;
    remove_gap(slab, after->first, after->second);
  }
  if (const auto next = slab.gaps.upper_bound(memory); next != slab.gaps.begin()) {
    if (const auto [start, size] = *std::prev(next); start + size == memory) {
      remove_gap(slab, start, size);
      memory = start;
      bytes += size;
    }
  }
  add_gap(slab, memory, bytes);
}

}  // namespace pixrush::gpu
