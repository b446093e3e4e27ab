#include "gpu/driver/stream.hpp"

#include <chrono>
#include <thread>
#include <tuple>

#include "core/fail.hpp"

namespace pixrush::gpu {

void OwnedStream::wait_polling() const {
  using namespace std::chrono_literals;
  constexpr int kMaxPolls = 16;  // Linux's timer slack makes each sleep about 70 microseconds.
  for (int attempt = 0; attempt < kMaxPolls; ++attempt) {
    if (done_.done()) {
      return;
    }
    std::this_thread::sleep_for(5us);
  }
  wait();
}

void OwnedStream::drain_noexcept() noexcept {
  // If even this wait fails, the GPU is lost and touches no more memory.
  std::ignore = failure_of([this] { drain(); });
}

}  // namespace pixrush::gpu
