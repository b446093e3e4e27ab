#include "python/native/milestone.hpp"

#include <algorithm>
#include <list>

namespace pixrush::python {
namespace {

struct Lingering {
  Ready used;
  std::vector<Keeper> memory;
};

// A list for each stream, oldest first. It is never destroyed, since CUDA may be gone by then.
std::list<std::list<Lingering>>& lingering() {
  static auto* const all = std::make_unique<std::list<std::list<Lingering>>>().release();
  return *all;
}

}  // namespace

Milestone::Milestone(int device, Stream stream) : device_(device) {
  const gpu::DeviceScope scope(device_);
  event_ = std::make_unique<gpu::Event>();
  event_->record(stream);
  stream_id_ = gpu::driver::stream_id(stream);
}

void Milestone::precede(Stream stream) const {
  const gpu::DeviceScope scope(device_);
  if (!gpu::driver::is_capturing(stream) && gpu::driver::stream_id(stream) != stream_id_) {
    event_->stream_wait(stream);
  }
}

bool Milestone::is_passed() const {
  const gpu::DeviceScope scope(device_);
  return event_->done();
}

void Milestone::wait() const {
  const Unlocked unlocked;
  const gpu::DeviceScope scope(device_);
  event_->wait();
}

void keep_until(Ready used, std::vector<Keeper> memory) {
  // A host that outruns the GPU would otherwise fill it with inputs that were dropped.
  constexpr size_t kMaxCalls = 64;
  if (!memory.empty()) {
    auto own = std::ranges::find_if(lingering(), [&](const std::list<Lingering>& calls) {
      return calls.front().used->shares_stream(*used);
    });
    std::list<Lingering>& calls = own != lingering().end() ? *own : lingering().emplace_back();
    calls.push_back({std::move(used), std::move(memory)});
    if (calls.size() > kMaxCalls) {
      Ready(calls.front().used)->wait();
    }
  }
  let_go_of_used_memory();
}

void let_go_of_used_memory() {
  std::list<Lingering> used;  // Letting go runs Python's code, which may call us again.
  for (auto calls = lingering().begin(); calls != lingering().end();) {
    while (!calls->empty() && calls->front().used->is_passed()) {
      used.splice(used.end(), *calls, calls->begin());
    }
    calls = calls->empty() ? lingering().erase(calls) : std::next(calls);
  }
}

}  // namespace pixrush::python
