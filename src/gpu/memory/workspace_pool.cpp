#include "gpu/memory/workspace_pool.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/process.hpp"

namespace pixrush::gpu {

void WorkspacePool::run(size_t bytes, const std::shared_ptr<OwnedStream>& owned_stream, Wait how,
                        const std::function<void(Workspace)>& enqueue,
                        std::optional<size_t> limit) {
  Block block = limit ? lease_within(bytes, *limit) : lease(bytes, false);
  try {
    enqueue({block.get()});
    owned_stream->record_done(how);
  } catch (...) {
    owned_stream->drain_noexcept();
    block.reset();
    end_enqueueing({});
    throw;
  }
  end_enqueueing(
      {.block = std::move(block), .owned_stream = owned_stream, .is_limited = limit.has_value()});
}

void WorkspacePool::run(size_t bytes, Stream stream, u64 stream_id,
                        const std::function<void(Workspace)>& enqueue) {
  const std::shared_ptr<Event> done = events_.borrow();
  Block block = reuse_stream_block(bytes, stream_id);
  if (!block) {
    block = lease(bytes, false);
  }
  std::exception_ptr exception;
  try {
    enqueue({block.get()});
  } catch (...) {
    exception = std::current_exception();  // A first part of the work may be on the stream.
  }
  if (const std::optional<Error> failure = failure_of([&] { done->record(stream); })) {
    leak(std::move(block));  // No event tells when the stream is done with the block.
    exception = exception ? exception : std::make_exception_ptr(*failure);
  }
  end_enqueueing({std::move(block), nullptr, done, stream_id});
  if (exception) {
    std::rethrow_exception(exception);
  }
}

void WorkspacePool::trim() {
  const std::lock_guard lock(mutex_);
  drop_finished_streams();
  pool_.trim();
}

void WorkspacePool::release(const OwnedStream& owned_stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const Running& running) {
    return running.owned_stream.get() == &owned_stream;
  });
}

std::unique_ptr<WorkspacePool::Reservation> WorkspacePool::reserve(size_t bytes,
                                                                   bool has_reservation) {
  Block block = lease(bytes, has_reservation);
  return block ? std::make_unique<Reservation>(*this, std::move(block)) : nullptr;
}

// The pool grows to the limit in few slabs, whose ends then waste little.
Block WorkspacePool::lease_within(size_t bytes, size_t limit) {
  constexpr size_t kBlocksInSlab = 12;
  for (;;) {
    std::unique_lock lock(mutex_);
    drop_finished_streams();
    size_t running_bytes = 0;
    for (const Running& running : running_) {
      running_bytes += running.is_limited ? running.block.get_deleter().bytes : 0;
    }
    const size_t room = limit - std::min(limit, pool_.held_bytes());
    if (running_bytes + bytes <= limit) {
      if (Block block = bytes <= room
                            ? pool_.try_lease(bytes, std::min(room, kBlocksInSlab * bytes))
                            : pool_.reuse(bytes)) {
        ++enqueueing_;
        return block;
      }
    }
    if (running_bytes == 0) {
      lock.unlock();
      return lease(bytes, false);
    }
    const std::shared_ptr<OwnedStream> oldest =
        std::ranges::find_if(running_, &Running::is_limited)->owned_stream;
    lock.unlock();
    oldest->wait();
    release(*oldest);
  }
}

Block WorkspacePool::lease(size_t bytes, bool has_reservation) {
  std::unique_lock lock(mutex_);
  for (bool trimmed_others = bytes > max_bytes();;) {
    drop_finished_streams();
    if (Block block = pool_.try_lease(bytes)) {
      ++enqueueing_;
      return block;
    }
    // The library's streams are waited for first, since unrelated work may delay a caller's stream.
    const auto on_owned_stream =
        std::ranges::find_if(running_, [](const Running& running) { return !running.done; });
    if (on_owned_stream != running_.end()) {
      const std::shared_ptr<OwnedStream> oldest = on_owned_stream->owned_stream;
      lock.unlock();
      oldest->wait();
      release(*oldest);
      lock.lock();
    } else if (!running_.empty() && !has_reservation) {
      const std::shared_ptr<Event> oldest = running_.front().done;
      lock.unlock();
      oldest->wait_in_naps();
      lock.lock();
    } else if (has_reservation) {
      return {};
    } else if (enqueueing_ > 0) {
      enqueued_.wait(lock);
    } else if (!std::exchange(trimmed_others, true)) {
      lock.unlock();
      trim_others_();
      lock.lock();
    } else {
      fail(ErrorKind::out_of_memory, "cannot allocate ", bytes,
           " bytes of GPU memory for the workspace");
    }
  }
}

Block WorkspacePool::reuse_stream_block(size_t bytes, u64 stream_id) {
  const std::lock_guard lock(mutex_);
  const auto last = std::ranges::find_if(running_, [&](const Running& running) {
    return running.done && running.stream_id == stream_id &&
           running.block.get_deleter().bytes >= bytes;
  });
  if (last == running_.end()) {
    return {};
  }
  Block block = std::move(last->block);
  running_.erase(last);
  ++enqueueing_;
  return block;
}

void WorkspacePool::drop_finished_streams() {
  std::erase_if(running_,
                [](const Running& running) { return running.done && running.done->done(); });
}

void WorkspacePool::end_enqueueing(Running running) {
  const std::lock_guard lock(mutex_);
  --enqueueing_;
  enqueued_.notify_all();
  if (running.block) {
    running_.push_back(std::move(running));
  }
}

}  // namespace pixrush::gpu
