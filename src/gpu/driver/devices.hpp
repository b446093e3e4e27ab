// Whether there is a GPU to use, and if not whether the user should be told.
#pragma once

#include <filesystem>

#include "pixrush/device.hpp"

namespace pixrush::gpu {

// Looks at the PCI bus, so it needs no driver. `root` is where /sys and /dev are.
bool machine_has_nvidia_gpu(const std::filesystem::path& root = "/");

// The index of the GPU that `device` names. Throws `device` with the reason if it cannot be used.
// Without an index that is the current GPU, or the first usable one if the current one is not.
int require_gpu(Device device);

}  // namespace pixrush::gpu
