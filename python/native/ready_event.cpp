#include "python/native/ready_event.hpp"

#include <algorithm>
#include <chrono>
#include <list>
#include <map>

namespace pixrush::python {
namespace {

struct PendingFree {
  ReadyEventPtr last_use;
  std::vector<KeepAlive> memory;
};

// Returns a list for each stream, oldest entry first. The lists are never destroyed, since CUDA may
// have shut down by then.
std::list<std::list<PendingFree>>& pending_frees() {
  static auto* const all = std::make_unique<std::list<std::list<PendingFree>>>().release();
  return *all;
}

// Creating and destroying an event would cost more than recording it.
std::shared_ptr<gpu::Event> borrow_event(int device) {
  static auto* const pools =
      std::make_unique<std::map<int, gpu::ObjectPool<gpu::PolledEvent>>>().release();
  return (*pools)[device].borrow();
}

}  // namespace

ReadyEvent::ReadyEvent(int device, Stream stream)
    : device_(device), stream_id_(gpu::driver::stream_id(stream)), event_(borrow_event(device)) {
  event_->record(stream);
}

void ReadyEvent::stream_wait(Stream stream) const {
  const gpu::DeviceScope scope(device_);
  if (!gpu::driver::is_capturing(stream) && gpu::driver::stream_id(stream) != stream_id_) {
    event_->stream_wait(stream);
  }
}

bool ReadyEvent::is_complete() const {
  const gpu::DeviceScope scope(device_);
  return event_->done();
}

void ReadyEvent::wait() const {
  const GilRelease released;
  const gpu::DeviceScope scope(device_);
  event_->wait_in_naps();
}

void free_after(ReadyEventPtr last_use, std::vector<KeepAlive> memory) {
  // Without this limit, a host that outruns the GPU would fill it with inputs that were dropped.
  constexpr size_t kMaxCalls = 64;
  // Asking about an event takes a tenth of a small call, so calls in quick succession share that.
  constexpr std::chrono::microseconds kReclaimInterval{100};
  static std::chrono::steady_clock::time_point next_reclaim;
  if (const auto now = std::chrono::steady_clock::now(); now >= next_reclaim) {
    next_reclaim = now + kReclaimInterval;
    reclaim_memory();
  }
  if (!memory.empty()) {
    auto same_stream =
        std::ranges::find_if(pending_frees(), [&](const std::list<PendingFree>& calls) {
          return calls.front().last_use->is_on_same_stream(*last_use);
        });
    std::list<PendingFree>& calls =
        same_stream != pending_frees().end() ? *same_stream : pending_frees().emplace_back();
    calls.push_back({std::move(last_use), std::move(memory)});
    if (calls.size() > kMaxCalls) {
      ReadyEventPtr(calls.front().last_use)->wait();
      reclaim_memory();
    }
  }
}

void reclaim_memory() {
  // The memory is freed after the loop, since that runs Python code, which may call this again.
  std::list<PendingFree> completed;
  for (auto calls = pending_frees().begin(); calls != pending_frees().end();) {
    if (calls->size() > 1 && calls->back().last_use->is_complete()) {
      completed.splice(completed.end(), *calls);
    }
    while (!calls->empty() && calls->front().last_use->is_complete()) {
      completed.splice(completed.end(), *calls, calls->begin());
    }
    calls = calls->empty() ? pending_frees().erase(calls) : std::next(calls);
  }
}

}  // namespace pixrush::python
