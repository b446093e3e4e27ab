#include "gpu/workspace_pool.hpp"

#include "core/fail.hpp"

namespace pixrush::gpu {

void WorkspacePool::run(size_t bytes, const std::shared_ptr<Lane>& lane,
                        const std::function<void(Workspace)>& enqueue) {
  Block block = lease(bytes, false);
  try {
    enqueue({block.get()});
    lane->seal();
  } catch (...) {
    lane->drain_quietly();
    block.reset();
    end_enqueueing({});
    throw;
  }
  end_enqueueing({std::move(block), lane});
}

void WorkspacePool::release(const Lane& lane) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const Running& running) { return running.lane.get() == &lane; });
}

std::unique_ptr<WorkspacePool::Hold> WorkspacePool::hold(size_t bytes, bool has_hold) {
  Block block = lease(bytes, has_hold);
  return block ? std::make_unique<Hold>(*this, std::move(block)) : nullptr;
}

Block WorkspacePool::lease(size_t bytes, bool has_hold) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (Block block = pool_.try_lease(bytes)) {
      ++enqueueing_;
      return block;
    }
    if (!running_.empty()) {
      const std::shared_ptr<Lane> oldest = running_.front().lane;
      lock.unlock();
      oldest->wait();
      release(*oldest);
      lock.lock();
    } else if (has_hold) {
      return {};
    } else if (enqueueing_ > 0) {
      enqueued_.wait(lock);
    } else {
      fail(ErrorKind::out_of_memory, "cannot allocate ", bytes,
           " bytes of GPU memory for the workspace");
    }
  }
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
