#include "runtime/submit_queue.hpp"

#include <algorithm>
#include <chrono>

#include "pixrush/error.hpp"

namespace pixrush {
namespace {

// With fewer, calls wait longer to be picked up. With more, 64 threads decode a third less.
constexpr int kMaxDrivers = 4;
// The drivers may be held up by their own streams, which must not hold up other threads.
constexpr std::chrono::milliseconds kLongestWait{1};

}  // namespace

void SubmitQueue::ride(std::span<Item* const> items, const gpu::Fence& fence, const Drive& drive) {
  Rider self{items, &fence, fence.event == nullptr};
  std::unique_lock lock(mutex_);
  if (drivers_ >= kMaxDrivers && !self.fence_passed) {
    lock.unlock();
    self.fence_passed = fence.event->done();
    lock.lock();
  }
  waiting_.push_back(&self);
  self.woken.wait_for(lock, kLongestWait, [&] { return self.picked_up || drivers_ < kMaxDrivers; });
  if (self.picked_up) {
    self.woken.wait(lock, [&] { return self.arrived; });
  } else {
    const std::vector<Rider*> riders = pick_up(self);
    ++drivers_;
    lock.unlock();
    std::optional<Error> failure;
    std::exception_ptr thrown;
    try {
      std::vector<Item*> all_items;
      std::vector<const gpu::Event*> events;
      for (const Rider* rider : riders) {
        all_items.insert(all_items.end(), rider->items.begin(), rider->items.end());
        if (!rider->fence_passed) {
          events.push_back(rider->fence->event.get());
        }
      }
      drive(all_items, events);
    } catch (const Error& error) {
      failure = error;  // Each thread throws a copy of its own.
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    --drivers_;
    if (!waiting_.empty()) {
      waiting_.front()->woken.notify_one();
    }
    for (Rider* rider : riders) {
      rider->arrived = true;
      rider->thrown = failure ? std::make_exception_ptr(*failure) : thrown;
      rider->woken.notify_one();
    }
  }
  if (self.thrown) {
    std::rethrow_exception(self.thrown);
  }
}

std::vector<SubmitQueue::Rider*> SubmitQueue::pick_up(Rider& driver) {
  const auto on_drivers_stream = [&](const Rider* rider) {
    return rider->fence->event && driver.fence->event &&
           rider->fence->stream_id == driver.fence->stream_id;
  };
  const bool by_stream = !driver.fence_passed || std::ranges::all_of(waiting_, on_drivers_stream);
  std::vector<Rider*> riders;
  for (Rider* rider : waiting_) {
    if (by_stream ? on_drivers_stream(rider) : rider->fence_passed) {
      riders.push_back(rider);
    }
  }
  for (Rider* rider : riders) {
    rider->picked_up = true;
  }
  std::erase_if(waiting_, [](const Rider* rider) { return rider->picked_up; });
  if (!waiting_.empty() && drivers_ + 1 < kMaxDrivers) {
    waiting_.front()->woken.notify_one();
  }
  return riders;
}

}  // namespace pixrush
