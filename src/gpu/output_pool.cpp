#include "gpu/output_pool.hpp"

#include <algorithm>
#include <iterator>

#include "core/fail.hpp"

namespace pixrush::gpu {
namespace {

// This much may rest, or four of the blocks asked for, before waiting for the device beats growing.
constexpr size_t kMostRestingBytes = 256 * kMiB;
constexpr size_t kMostRestingBlocks = 4;
// Each call looks at those of single streams, and a stream that is gone never wakes its own.
constexpr size_t kLongestRestingList = 4096;

}  // namespace

Fence OutputPool::place_fence(Stream stream) {
  Fence fence{events_.borrow(), driver::stream_id(stream)};
  const std::lock_guard lock(mutex_);
  admit_retired();  // The event vouches only for blocks retired before it.
  fence.event->record(stream);
  for (Resting& resting : resting_) {
    if (!resting.safe_after && resting.stream_id == fence.stream_id) {
      resting.safe_after = fence.event;
    }
  }
  return fence;
}

Block OutputPool::lease(size_t bytes) {
  if (must_trim_.exchange(false)) {
    trim();
  }
  if (wake_safe_blocks().blocks <= kLongestRestingList) {
    if (Block block = pool_.reuse(bytes)) {
      return block;
    }
  }
  const std::lock_guard lock(growth_mutex_);
  const Rest rest = wake_safe_blocks();
  Block block = rest.bytes > std::max(kMostRestingBytes, kMostRestingBlocks * bytes)
                    ? pool_.reuse(bytes)
                    : pool_.try_lease(bytes);
  if (!block || rest.blocks > kLongestRestingList) {
    wake_all_blocks();
  }
  if (!block) {
    block = pool_.try_lease(bytes);
  }
  if (!block) {
    make_room_();
    block = pool_.try_lease(bytes);
  }
  if (!block) {
    fail(ErrorKind::out_of_memory, "cannot allocate ", bytes,
         " bytes of GPU memory for the result");
  }
  return block;
}

Block OutputPool::lease(size_t bytes, Stream stream, u64 stream_id) {
  {
    const std::lock_guard lock(mutex_);
    admit_retired();
    const auto fitting = std::ranges::find_if(resting_, [&](const Resting& resting) {
      const size_t room = resting.block.get_deleter().bytes;
      return resting.stream_id == stream_id && room >= bytes &&
             room <= round_up(bytes + bytes / 2, Pool::kAlignment);
    });
    if (fitting != resting_.end()) {
      Block block = std::move(fitting->block);
      resting_.erase(fitting);
      driver::mark_fresh_on(stream, block.get(), bytes);
      return block;
    }
  }
  place_fence(stream);  // So that those of other sizes wake in time.
  return lease(bytes);
}

void OutputPool::retire(Block block, std::optional<u64> stream_id) {
  const std::lock_guard lock(retired_mutex_);
  if (stream_id) {
    retired_.push_back({std::move(block), *stream_id, nullptr});
  } else {
    shared_bytes_ += block.get_deleter().bytes;
    shared_.push_back(std::move(block));
  }
}

void OutputPool::trim() {
  const std::lock_guard lock(growth_mutex_);
  wake_all_blocks();
  pool_.trim();
}

void OutputPool::make_room() {
  trim();
  must_trim_ = true;
}

size_t OutputPool::admit_retired() {
  const std::lock_guard lock(retired_mutex_);
  std::ranges::move(retired_, std::back_inserter(resting_));
  retired_.clear();
  return shared_bytes_;
}

OutputPool::Rest OutputPool::wake_safe_blocks() {
  const std::lock_guard lock(mutex_);
  size_t resting_bytes = admit_retired();
  for (Resting& resting : resting_) {
    if (resting.safe_after && resting.safe_after->done()) {
      resting.block.reset();
    }
    resting_bytes += resting.block ? resting.block.get_deleter().bytes : 0;
  }
  std::erase_if(resting_, [](const Resting& resting) { return !resting.block; });
  return {resting_bytes, resting_.size()};
}

void OutputPool::wake_all_blocks() {
  std::vector<Resting> waking;
  std::vector<Block> shared;
  {
    const std::lock_guard lock(mutex_);
    admit_retired();
    waking.swap(resting_);
    const std::lock_guard retired_lock(retired_mutex_);
    shared.swap(shared_);
    shared_bytes_ = 0;
  }
  driver::synchronize_device();
}

}  // namespace pixrush::gpu
