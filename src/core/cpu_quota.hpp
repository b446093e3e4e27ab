// How much CPU time the process's control groups allow it, as a container's limit does.
#pragma once

#include <filesystem>
#include <optional>

namespace pixrush {

// Returns the smallest quota of the process's group and its ancestors, in cores and rounded up. It
// reads versions 1 and 2 of cgroups. `root` is the folder that contains /proc and /sys.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace pixrush
