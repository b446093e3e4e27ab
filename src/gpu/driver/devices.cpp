#include "gpu/driver/devices.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "core/fail.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush {
namespace gpu {
namespace {

std::string first_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// The GPUs that the kernels run on, and the reason why some or all GPUs are unusable.
struct UsableGpus {
  int total = 0;
  std::vector<int> indices;
  std::string problem;
};

UsableGpus usable_gpus() {
  GpuCensus devices = driver::query_devices();
  UsableGpus usable{devices.count, {}, std::move(devices.problem)};
  for (int index = 0; index < devices.count; ++index) {
    if (std::string problem = driver::kernel_problem(index); problem.empty()) {
      usable.indices.push_back(index);
    } else {
      usable.problem = std::move(problem);
    }
  }
  return usable;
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
  // Sandboxes hide the bus, and WSL2 reaches the GPU through Windows's driver.
  return std::filesystem::exists(root / "dev/nvidiactl", ignored) ||
         std::filesystem::exists(root / "dev/dxg", ignored);
}

std::string architecture_problem(const std::string& architectures, int capability,
                                 bool driver_compiles_ptx) {
  bool has_ptx = false;
  std::istringstream entries(architectures);
  for (std::string entry; entries >> entry;) {
    size_t digits = 0;
    const int built = std::stoi(entry, &digits);
    const std::string_view suffix = std::string_view(entry).substr(digits);
    // Machine code also runs on later minor versions, and PTX on all later GPUs. The suffix "a"
    // restricts both to one GPU, and "f" to one major version.
    const bool is_same_major = built / 10 == capability / 10;
    if (built > capability || (suffix.starts_with('a') && built != capability) ||
        (suffix.starts_with('f') && !is_same_major)) {
      continue;
    }
    if (is_same_major && !suffix.ends_with("-virtual")) {
      return {};
    }
    has_ptx = has_ptx || !suffix.ends_with("-real");
  }
  if (has_ptx && driver_compiles_ptx) {
    return {};
  }
  constexpr int kOldestCapability = 75;
  const std::string gpu =
      concat("the GPU has compute capability ", capability / 10, ".", capability % 10);
  if (capability < kOldestCapability) {
    return gpu + ", and pixrush needs 7.5 (Turing) or later";
  }
  return concat(gpu, ", and this pixrush was built for ", architectures, "; ",
                has_ptx ? "update the driver, or " : "", "rebuild it with ", capability,
                " in CMAKE_CUDA_ARCHITECTURES");
}

int require_gpu(Device device) {
  const UsableGpus usable = usable_gpus();
  if (usable.indices.empty()) {
    fail(ErrorKind::device, "there is no usable GPU: ", usable.problem);
  }
  if (device.index() >= usable.total) {
    fail(ErrorKind::device, "there is no ", to_string(device),
         "; the last is cuda:", usable.total - 1);
  }
  const int wanted = device.index() < 0 ? driver::current_device() : device.index();
  if (std::ranges::binary_search(usable.indices, wanted)) {
    return wanted;
  }
  if (device.index() >= 0) {
    fail(ErrorKind::device, "cannot use ", to_string(device), ": ", driver::kernel_problem(wanted));
  }
  return usable.indices.front();
}

}  // namespace gpu

GpuCensus find_gpus() {
  const gpu::UsableGpus usable = gpu::usable_gpus();
  const bool has_gpu =
      usable.total > 0 || usable.problem == gpu::kForkedFromCuda || gpu::machine_has_nvidia_gpu();
  return {static_cast<int>(usable.indices.size()),
          has_gpu && usable.indices.empty() ? usable.problem : ""};
}

}  // namespace pixrush
