#include "gpu/stream.hpp"

#include <tuple>

#include "core/fail.hpp"

namespace pixrush::gpu {

DeviceScope::DeviceScope(int device) {
  if (device < 0) {
    return;
  }
  const int before = driver::current_device();
  driver::set_device(device);
  restore_ = before == device ? -1 : before;
}

DeviceScope::~DeviceScope() {
  if (restore_ >= 0) {
    std::ignore = failure_of([this] { driver::set_device(restore_); });
  }
}

void Lane::drain_quietly() noexcept {
  // If even this fails the GPU is lost, and touches no more memory.
  std::ignore = failure_of([this] { drain(); });
}

}  // namespace pixrush::gpu
