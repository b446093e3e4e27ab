// Whether there is a GPU to use, and if not whether the user should be told.
#pragma once

#include <filesystem>
#include <string>

#include "pixrush/device.hpp"

namespace pixrush::gpu {

// Looks at the PCI bus, and so needs no driver. `root` is the folder that contains /sys and /dev.
bool machine_has_nvidia_gpu(const std::filesystem::path& root = "/");

// Returns why no kernel of the build runs on the GPU, or nothing if one does. `architectures` is
// CMake's list with spaces between its entries, as in "75-real 120". `capability` is 86 for compute
// capability 8.6. A driver compiles PTX only if it is at least as new as the toolkit.
std::string architecture_problem(const std::string& architectures, int capability,
                                 bool driver_compiles_ptx);

// Returns the index of the GPU that `device` names, or throws `device` with the reason why it
// cannot be used. A device without an index means the current GPU, or the first usable GPU if the
// current one is unusable.
int require_gpu(Device device);

}  // namespace pixrush::gpu
