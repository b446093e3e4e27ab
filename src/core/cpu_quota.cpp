#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

#include "core/thread_pool.hpp"

namespace pixrush {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kUnlimited = std::numeric_limits<int>::max();

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// The process's groups that may have a quota. A path is empty if there is no such group.
struct Groups {
  fs::path version_1;
  fs::path version_2;
};

// Each line is "hierarchy:controllers:path", as cgroups(7) describes.
Groups groups_of_process(const fs::path& root) {
  Groups groups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string hierarchy, controllers, path; std::getline(file, hierarchy, ':') &&
                                                 std::getline(file, controllers, ':') &&
                                                 std::getline(file, path);) {
    if (hierarchy == "0") {
      groups.version_2 = path;
    } else if (lists_cpu(controllers)) {
      groups.version_1 = path;
    }
  }
  return groups;
}

// The table of mounts writes spaces and backslashes in octal, as in "\134".
fs::path unescaped(std::string path) {
  for (size_t at = path.find('\\'); at != std::string::npos && at + 3 < path.size();
       at = path.find('\\', at + 1)) {
    const auto digit = [&](size_t place) { return path[at + place] - '0'; };
    path.replace(at, 4, 1, static_cast<char>(64 * digit(1) + 8 * digit(2) + digit(3)));
  }
  return path;
}

// Without a quota, version 1 has -1 and version 2 has "max", which reads as 0.
std::int64_t cores_of_group(const fs::path& folder, bool is_version_2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : kUnlimited;
}

// Returns the quota under the mount that one line of /proc/self/mountinfo describes. A container's
// mount shows only a part of the hierarchy.
std::int64_t cores_under_mount(const std::string& line, const Groups& groups,
                               const fs::path& root) {
  const size_t separator = line.find(" - cgroup");
  if (separator == std::string::npos) {
    return kUnlimited;
  }
  std::string skipped;
  std::string top_group;
  std::string mount_point;
  std::string type;
  std::string options;
  std::istringstream(line) >> skipped >> skipped >> skipped >> top_group >> mount_point;
  std::istringstream(line.substr(separator)) >> skipped >> type >> skipped >> options;
  const bool is_version_2 = type == "cgroup2";
  const fs::path below =
      (is_version_2 ? groups.version_2 : groups.version_1).lexically_relative(unescaped(top_group));
  if ((!is_version_2 && !lists_cpu(options)) || below.empty() || *below.begin() == "..") {
    return kUnlimited;
  }
  fs::path folder = root / unescaped(mount_point).relative_path();
  std::int64_t cores = cores_of_group(folder, is_version_2);
  for (const fs::path& name : below) {
    if (name != ".") {
      cores = std::min(cores, cores_of_group(folder /= name, is_version_2));
    }
  }
  return cores;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  const Groups groups = groups_of_process(root);
  std::int64_t cores = kUnlimited;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    cores = std::min(cores, cores_under_mount(line, groups, root));
  }
  return cores < kUnlimited ? std::optional(static_cast<int>(cores)) : std::nullopt;
}

}  // namespace pixrush
