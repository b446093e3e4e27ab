#include "gpu/pool.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/fail.hpp"
#include "gpu/stream.hpp"

namespace pixrush::gpu {
namespace {

// Slabs grow with the pool, so that a small job holds little and a large one allocates seldom.
constexpr size_t kSmallestSlabBytes = 4 * kMiB;
constexpr size_t kLargestSharedSlabBytes = 256 * kMiB;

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
  void* memory = nullptr;
  if (kind != MemoryKind::pageable) {
    memory = driver::allocate(kind, bytes);
  } else if (posix_memalign(&memory, kAlignment, bytes) != 0) {
    memory = nullptr;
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

void GiveBack::operator()(u8* memory) const noexcept { pool->take_back(memory, bytes); }

Block Pool::reuse(size_t bytes) {
  const std::lock_guard lock(mutex_);
  return carve(bytes);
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

// From the tightest gap, which keeps the large ones for large blocks.
Block Pool::carve(size_t bytes) {
  const size_t size = padded(bytes);
  Slab* home = nullptr;
  std::map<u8*, size_t>::iterator best;
  for (Slab& slab : slabs_) {
    for (auto gap = slab.gaps.begin(); gap != slab.gaps.end(); ++gap) {
      if (gap->second >= size && (home == nullptr || gap->second < best->second)) {
        home = &slab;
        best = gap;
      }
    }
  }
  if (home == nullptr) {
    return {};
  }
  const auto [memory, room] = *best;
  if (room > size) {
    home->gaps.emplace(memory + size, room - size);
  }
  home->gaps.erase(best);
  driver::mark_fresh(memory, bytes);
  return {memory, GiveBack{this, size}};
}

Block Pool::try_lease(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (Block block = carve(bytes)) {
    return block;
  }
  const size_t size = padded(bytes);
  size_t used_bytes = 0;
  for (const Slab& slab : slabs_) {
    used_bytes += slab.unused() ? 0 : slab.bytes;
  }
  if (size > most_bytes_ - used_bytes) {
    return {};
  }
  // The unused slabs are all too small. One larger slab takes their place, with room for a batch
  // that is a little larger again.
  const size_t roomy = std::max(padded(size + size / 8), std::clamp(held_bytes_, kSmallestSlabBytes,
                                                                    kLargestSharedSlabBytes));
  drop_unused_slabs();
  for (const size_t slab_bytes : {std::min(roomy, most_bytes_ - held_bytes_), size}) {
    if (Allocation memory = try_allocate(kind_, slab_bytes)) {
      u8* start = memory.get();
      driver::mark_off_limits(start, slab_bytes);
      slabs_.push_back({std::move(memory), slab_bytes, {{start, slab_bytes}}});
      held_bytes_ += slab_bytes;
      return carve(bytes);
    }
  }
  return {};
}

void Pool::drop_unused_slabs() {
  slabs_.remove_if([this](const Slab& slab) {
    held_bytes_ -= slab.unused() ? slab.bytes : 0;
    return slab.unused();
  });
}

void Pool::take_back(u8* memory, size_t bytes) {
  const std::lock_guard lock(mutex_);
  driver::mark_off_limits(memory, bytes);
  const auto home = std::ranges::find_if(slabs_, [&](const Slab& slab) {
    return !std::less()(memory, slab.memory.get()) &&
           std::less()(memory, slab.memory.get() + slab.bytes);
  });
  std::map<u8*, size_t>& gaps = home->gaps;
  auto after = gaps.upper_bound(memory);
  if (after != gaps.end() && memory + bytes == after->first) {
    bytes += after->second;
    after = gaps.erase(after);
  }
  if (after != gaps.begin() && std::prev(after)->first + std::prev(after)->second == memory) {
    std::prev(after)->second += bytes;
  } else {
    gaps.emplace(memory, bytes);
  }
}

}  // namespace pixrush::gpu
