#include "gpu/memory/output_pool.hpp"

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "core/fail.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::gpu {
namespace {

// This many pending bytes that any stream may read justify a device-wide event.
constexpr size_t kSharedBytesPerFence = 32 * kMiB;
// A destroyed stream never fences its blocks. Past either of these limits, such blocks get a
// device-wide event too.
constexpr size_t kMaxUnfencedBytes = 256 * kMiB;
constexpr size_t kMaxQueues = 1024;
// This many blocks of the requested size may be pending, whatever the other limits.
constexpr size_t kMinPendingBlocks = 4;

size_t bytes_of(const Block& block) { return block.get_deleter().bytes; }

// Growth is for good, so it is worth a wait that outlasts several batches of a loader.
void wait_before_growing(const std::function<bool()>& is_over) {
  constexpr std::chrono::microseconds kNap{100};
  const auto end = PollClock::now() + std::chrono::milliseconds(15);
  while (!is_over() && PollClock::now() < end) {
    std::this_thread::sleep_for(kNap);
  }
}

}  // namespace

Fence OutputPool::place_fence(Stream stream) {
  Fence fence{events_.borrow(), driver::stream_id(stream)};
  const std::lock_guard lock(mutex_);
  admit_retired();
  fence_stream(stream, fence);
  return fence;
}

Fence OutputPool::fence_pending_frees(Stream stream) {
  const u64 id = driver::stream_id(stream);
  const std::lock_guard lock(mutex_);
  admit_retired();
  if (const auto own = queues_.find(id); own != queues_.end() && !own->second.unfenced.empty()) {
    fence_stream(stream, {events_.borrow(), id});
  }
  return {nullptr, id};
}

Block OutputPool::lease(size_t bytes) {
  std::unique_lock lock(mutex_);
  for (bool trimmed_others = false;;) {
    reclaim();
    if (std::exchange(must_trim_, false)) {
      pool_.trim();
    }
    if (Block block = pool_.reuse(bytes)) {
      return block;
    }
    const Backlog pending = backlog();
    const size_t min_pending_bytes = kMinPendingBlocks * bytes;
    const bool is_at_limit = pending.bytes > std::max(max_pending_bytes_, min_pending_bytes);
    if (pending.bytes_without_event > std::max(kMaxUnfencedBytes, min_pending_bytes)) {
      fence_device();
    }
    if (is_at_limit && wait_for_a_block(lock)) {
      continue;
    }
    Block block = pool_.try_lease(bytes);
    is_gpu_full_ = !block;
    if (block) {
      return block;
    }
    if (!std::exchange(trimmed_others, true)) {
      lock.unlock();
      temporaries_.trim();
      trim_others_();
      lock.lock();
      continue;
    }
    fence_device();
    if (!wait_for_a_block(lock)) {
      fail(ErrorKind::out_of_memory, "cannot allocate ", bytes,
           " bytes of GPU memory for the result");
    }
  }
}

Block OutputPool::lease(size_t bytes, Stream stream, u64 stream_id) {
  {
    const std::lock_guard lock(mutex_);
    admit_retired();
    const auto fits = [&](const PendingFree& pending) {
      const size_t capacity = bytes_of(pending.block);
      return pending.readers.empty() && capacity >= bytes &&
             capacity <= round_up(bytes + bytes / 2, Pool::kAlignment);
    };
    if (const auto own = queues_.find(stream_id); own != queues_.end()) {
      for (std::deque<PendingFree>* list : {&own->second.fenced, &own->second.unfenced}) {
        if (const auto fitting = std::ranges::find_if(*list, fits); fitting != list->end()) {
          Block block = std::move(fitting->block);
          list->erase(fitting);
          driver::mark_uninitialized_on(stream, block.get(), bytes);
          return block;
        }
      }
    }
  }
  // The fence lets the stream's pending blocks of other sizes be reclaimed.
  fence_pending_frees(stream);
  return lease(bytes);
}

Block OutputPool::lease_temporary(size_t bytes, size_t total_bytes) {
  constexpr size_t kBlocksInSlab = 6;
  const size_t room = total_bytes - std::min(total_bytes, temporaries_.held_bytes());
  Block block;
  // Such blocks are soon free again, which closes the gaps between them.
  wait_before_growing([&] { return room > 0 || (block = temporaries_.reuse(bytes)) != nullptr; });
  if (!block) {
    const size_t slab_bytes = std::clamp(room, bytes, kBlocksInSlab * bytes);
    block = temporaries_.try_lease(bytes, slab_bytes + slab_bytes / 8);
  }
  return block ? std::move(block) : lease(bytes);
}

void OutputPool::wait_to_reuse(size_t bytes) {
  wait_before_growing([&] {
    const std::lock_guard lock(mutex_);
    reclaim();
    return !backlog().first_event || pool_.reuse(bytes) != nullptr;
  });
}

void OutputPool::retire(Block block, std::vector<Fence> readers) {
  const std::lock_guard lock(retired_mutex_);
  retired_.push_back({std::move(block), std::move(readers)});
}

void OutputPool::trim() {
  std::unique_lock lock(mutex_);
  // A block passes through the queue of each of its readers, and other threads may go on retiring
  // blocks. So this function waits only for the events that exist when it starts.
  admit_retired();
  fence_device();
  std::vector<std::shared_ptr<Event>> events;
  for (const auto& [id, queue] : queues_) {
    for (const std::deque<PendingFree>* list : {&queue.fenced, &queue.unfenced}) {
      for (const PendingFree& pending : *list) {
        events.push_back(pending.event);
        std::ranges::transform(pending.readers, std::back_inserter(events), &Fence::event);
      }
    }
  }
  lock.unlock();
  for (const std::shared_ptr<Event>& event : events) {
    if (event) {
      event->wait();
    }
  }
  lock.lock();
  reclaim();
  pool_.trim();
  temporaries_.trim();
}

void OutputPool::trim_for_full_gpu() {
  trim();
  const std::lock_guard lock(mutex_);
  is_gpu_full_ = must_trim_ = true;
}

void OutputPool::admit_retired() {
  {
    const std::lock_guard lock(retired_mutex_);
    admitted_.swap(retired_);
  }
  for (PendingFree& pending : admitted_) {
    queue_for_next_reader(std::move(pending));
  }
  admitted_.clear();
  if (unfenced_shared_bytes_ >= (is_gpu_full_ ? 1 : kSharedBytesPerFence) ||
      queues_.size() > kMaxQueues) {
    fence_device();
  }
}

// A block that has no reader left returns to the pool.
void OutputPool::queue_for_next_reader(PendingFree pending) {
  if (pending.readers.empty()) {
    return;
  }
  const Fence reader = std::move(pending.readers.back());
  pending.readers.pop_back();
  pending.event = reader.event;
  unfenced_shared_bytes_ += reader.stream_id == kAnyStream ? bytes_of(pending.block) : 0;
  Queue& queue = queues_[reader.stream_id];
  (reader.event ? queue.fenced : queue.unfenced).push_back(std::move(pending));
}

// The event covers only the blocks that were admitted before it is recorded.
void OutputPool::fence_stream(Stream stream, const Fence& fence) {
  fence.event->record(stream);
  if (const auto own = queues_.find(fence.stream_id); own != queues_.end()) {
    auto& [fenced, unfenced] = own->second;
    for (PendingFree& pending : unfenced) {
      pending.event = fence.event;
      fenced.push_back(std::move(pending));
    }
    unfenced.clear();
  }
}

void OutputPool::fence_device() {
  const auto needs_event = [](const auto& entry) {
    return !entry.second.unfenced.empty() && !entry.second.unfenced.back().event;
  };
  if (ThreadPool::is_pool_thread() || std::ranges::none_of(queues_, needs_event)) {
    return;
  }
  const std::shared_ptr<Event> event = events_.borrow();
  if (failure_of([&] { event->record_device(); })) {
    return;  // Another thread is capturing a stream. The blocks stay pending until a later attempt.
  }
  for (auto& [id, queue] : queues_) {
    for (auto last = queue.unfenced.rbegin(); last != queue.unfenced.rend() && !last->event;
         ++last) {
      last->event = event;
    }
  }
  unfenced_shared_bytes_ = 0;
}

void OutputPool::reclaim() {
  admit_retired();
  std::shared_ptr<Event> completed;  // Neighbouring blocks often share an event.
  const auto is_complete = [&](const std::shared_ptr<Event>& event) {
    if (event && event != completed && event->done()) {
      completed = event;
    }
    return event && event == completed;
  };
  for (auto& [id, queue] : queues_) {
    for (std::deque<PendingFree>* list : {&queue.fenced, &queue.unfenced}) {
      // If the driver fails in one of these queries, the block stays where it is.
      while (!list->empty() && is_complete(list->front().event)) {
        std::vector<Fence>& readers = list->front().readers;
        while (!readers.empty() && is_complete(readers.back().event)) {
          readers.pop_back();
        }
        PendingFree oldest = std::move(list->front());
        list->pop_front();
        queue_for_next_reader(std::move(oldest));
      }
    }
  }
  std::erase_if(queues_, [](const auto& entry) {
    return entry.second.fenced.empty() && entry.second.unfenced.empty();
  });
}

OutputPool::Backlog OutputPool::backlog() const {
  Backlog all;
  for (const auto& [id, queue] : queues_) {
    for (const std::deque<PendingFree>* list : {&queue.fenced, &queue.unfenced}) {
      for (const PendingFree& pending : *list) {
        all.bytes += bytes_of(pending.block);
        all.bytes_without_event += pending.event ? 0 : bytes_of(pending.block);
        all.first_event = all.first_event ? all.first_event : pending.event;
      }
    }
  }
  return all;
}

bool OutputPool::wait_for_a_block(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Event> event = backlog().first_event;
  if (!event) {
    return false;
  }
  lock.unlock();
  event->wait();
  lock.lock();
  return true;
}

}  // namespace pixrush::gpu
