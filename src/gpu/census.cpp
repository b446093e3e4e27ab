#include "gpu/census.hpp"

#include <fstream>
#include <string>

#include "core/fail.hpp"
#include "gpu/driver.hpp"

namespace pixrush {
namespace gpu {
namespace {

std::string first_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

}  // namespace

bool machine_has_nvidia_gpu(const std::filesystem::path& root) {
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kDisplayClass = "0x03";
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    if (first_word(entry.path() / "vendor") == kNvidia &&
        first_word(entry.path() / "class").starts_with(kDisplayClass)) {
      return true;
    }
  }
  return std::filesystem::exists(root / "dev/nvidiactl", ignored);  // Sandboxes hide the bus.
}

int require_gpu(Device device) {
  const GpuCensus census = driver::census();
  if (census.count == 0) {
    fail(ErrorKind::device, "there is no usable GPU: ", census.problem);
  }
  if (device.index() >= census.count) {
    fail(ErrorKind::device, "there is no ", to_string(device),
         "; the last is cuda:", census.count - 1);
  }
  return device.index() < 0 ? driver::current_device() : device.index();
}

}  // namespace gpu

GpuCensus find_gpus() {
  GpuCensus census = gpu::driver::census();
  if (census.count == 0 && census.problem != gpu::kForkedFromCuda &&
      !gpu::machine_has_nvidia_gpu()) {
    census.problem.clear();
  }
  return census;
}

}  // namespace pixrush
