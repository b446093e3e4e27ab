// How much CPU time the process's control groups allow it, as a container's limit does.
#pragma once

#include <filesystem>
#include <optional>

namespace pixrush {

// In cores, rounded up: the least quota of the process's group and of those above it, in versions 1
// and 2 of cgroups. `root` is where /proc and /sys are.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace pixrush
