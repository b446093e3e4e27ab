// Owners of CUDA's streams, events and current device.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "core/fail.hpp"
#include "core/polling.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::gpu {

// Makes a GPU current for a scope, within which this thread's allocations and waits disturb no
// stream capture. A negative index is no GPU, and touches no driver.
class DeviceScope {
 public:
  explicit DeviceScope(int device)
      : entered_(device >= 0), before_(entered_ ? driver::enter_device(device) : ThreadState{}) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (entered_) {
      driver::leave_device(before_);
    }
  }

 private:
  bool entered_;
  ThreadState before_;
};

// Calls release() with `device` current, and never throws. CUDA's runtime starts a context on the
// current GPU even to free another GPU's resources.
template <class Release>
void release_on(int device, const Release& release) noexcept {
  // A failure here means that the process is ending, or that the GPU is lost.
  std::ignore = failure_of([&] {
    const DeviceScope scope(device);
    release();
  });
}

class Event {
 public:
  // wait() spins unless the event `wakes` the host.
  explicit Event(bool wakes = true) : handle_(driver::create_event(wakes)) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    release_on(device_, [this] { driver::destroy_event(handle_); });
  }

  [[nodiscard]] int device() const { return device_; }
  void record(Stream stream) { driver::record_event(handle_, stream); }
  void record_device() { driver::record_device_event(handle_); }
  void stream_wait(Stream stream) const { driver::wait_for_event(stream, handle_); }
  [[nodiscard]] bool done() const { return driver::event_done(handle_); }
  void wait() const { driver::synchronize_event(handle_); }
  void wait_in_naps() const { driver::nap_until_event(handle_); }

 private:
  int device_ = driver::current_device();
  driver::EventHandle handle_;
};

// An event that is seldom waited for. The completion of one that wakes the host costs an interrupt.
struct PolledEvent : Event {
  PolledEvent() : Event(false) {}
};

// How the host waits for work on a stream. The driver takes from 15 to 200 microseconds to wake a
// thread, which is as long as a small decode. So a caller that has nothing else in flight polls.
enum class Wait { sleeping, polling };

// A stream that the library owns, with events that tell when its work is done.
class OwnedStream {
 public:
  OwnedStream() : stream_(driver::create_stream()) {}
  ~OwnedStream() {
    release_on(waking_.device(), [this] { driver::destroy_stream(stream_); });
  }

  [[nodiscard]] Stream get() const { return stream_; }
  // wait() waits for the work that was enqueued before record_done().
  void record_done(Wait how = Wait::sleeping) {
    (how == Wait::polling ? polled_ : waking_).record(stream_);
    how_ = how;
  }
  [[nodiscard]] const Event& last_event() const {
    return how_ == Wait::polling ? polled_ : waking_;
  }
  [[nodiscard]] bool is_done() const { return last_event().done(); }

  // The work is not expected to end before `earliest`. Threads that need the work's memory may
  // wait beside the owner.
  void wait(PollClock::time_point earliest = {}) {
    if (how_ == Wait::polling) {
      if (poll_briefly([this] { return polled_.done(); }, earliest)) {
        return;
      }
      waking_.record(stream_);
    }
    waking_.wait();
  }

  void drain() {
    record_done();
    wait();
  }
  // Drains the stream during unwinding, since memory may be freed only once the GPU is done. If
  // even this wait fails, the GPU is lost and touches no more memory.
  void drain_noexcept() noexcept {
    std::ignore = failure_of([this] { drain(); });
  }

 private:
  Event waking_;
  PolledEvent polled_;
  std::atomic<Wait> how_ = Wait::sleeping;
  Stream stream_;
};

// Lends objects that are costly to make, and keeps them for the next borrower. The pool must
// outlive the borrowed pointers.
template <class T>
class ObjectPool {
 public:
  std::shared_ptr<T> borrow() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(all_.size() + 1);  // Returning an object then cannot throw.
      idle_.push_back(all_.emplace_back(std::make_unique<T>()).get());
    }
    T* object = idle_.back();
    idle_.pop_back();
    lock.unlock();  // If shared_ptr's constructor throws, it calls the deleter, which locks.
    return {object, [this](T* returned) {
              const std::lock_guard return_lock(mutex_);
              idle_.push_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> idle_;
};

}  // namespace pixrush::gpu
