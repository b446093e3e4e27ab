#include "gpu/driver/architectures.hpp"

#include <sstream>

#include "core/fail.hpp"

namespace pixrush::gpu {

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

}  // namespace pixrush::gpu
