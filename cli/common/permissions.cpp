#include "cli/common/permissions.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <vector>

#include "cli/common/input_file.hpp"
#include "cli/common/warnings.hpp"

namespace pixrush::cli {
namespace {

constexpr const char* kAclAttribute = "system.posix_acl_access";

// Wraps a system call that returns the buffer size it needs when it is given no buffer.
std::optional<std::string> read_sized(const std::function<ssize_t(char*, size_t)>& get) {
  std::string value(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
  const ssize_t size = get(value.data(), value.size());
  if (size < 0 || size > std::ssize(value)) {
    return std::nullopt;
  }
  value.resize(size);
  return value;
}

// The ACL comes last, since setting it may remove the right to write the other attributes.
std::vector<std::string> attribute_names(const std::filesystem::path& path) {
  const std::string list = read_sized([&](char* into, size_t size) {
                             return listxattr(path.c_str(), into, size);
                           }).value_or("");
  std::vector<std::string> names;
  for (size_t at = 0; at < list.size(); at += names.back().size() + 1) {
    names.emplace_back(&list[at]);
  }
  std::ranges::partition(names, [](const std::string& name) { return name != kAclAttribute; });
  return names;
}

bool copy_attribute(const std::filesystem::path& path, const std::string& name, int file) {
  const std::optional<std::string> value = read_sized(
      [&](char* into, size_t size) { return getxattr(path.c_str(), name.c_str(), into, size); });
  // The system gives a new file some attributes itself, and may not let them be set.
  return value && (fsetxattr(file, name.c_str(), value->data(), value->size(), 0) == 0 ||
                   value == read_sized([&](char* into, size_t size) {
                     return fgetxattr(file, name.c_str(), into, size);
                   }));
}

}  // namespace

void ReadAccess::restrict_to(const std::string& input, const std::optional<struct stat>& status) {
  constexpr mode_t kAllMayRead = S_IRGRP | S_IROTH;
  if (!status || !S_ISREG(status->st_mode) || (status->st_mode & kAllMayRead) == kAllMayRead) {
    return;
  }
  // In a file with an ACL the group's bits are a mask, and the group itself may have no right.
  const bool admits_group = (status->st_mode & S_IRGRP) != 0 &&
                            (is_public_ || group_ == status->st_gid) &&
                            getxattr(input.c_str(), kAclAttribute, nullptr, 0) < 0;
  group_ = admits_group ? std::optional(status->st_gid) : std::nullopt;
  is_public_ = false;
}

void ReadAccess::restrict_to(const std::string& input) { restrict_to(input, status_of(input)); }

mode_t ReadAccess::allowed_mode(std::optional<gid_t> group) const {
  if (is_public_) {
    return S_IRWXU | S_IRWXG | S_IRWXO;
  }
  return group_ && (!group || group == group_) ? S_IRWXU | S_IRWXG : S_IRWXU;
}

// Some file systems refuse these calls even where they would change nothing, so each is made only
// if it is needed. Changing the owner clears some bits and attributes, and so comes first.
std::string copy_attributes(const std::filesystem::path& path, const struct stat& status,
                            int file) {
  std::set<std::string> lost;
  struct stat current{};
  fstat(file, &current);
  if (current.st_uid != status.st_uid && fchown(file, status.st_uid, -1) != 0) {
    lost.insert("owner");
  }
  const bool has_group = current.st_gid == status.st_gid || fchown(file, -1, status.st_gid) == 0;
  if (!has_group) {
    lost.insert("group");
  }
  fremovexattr(file, kAclAttribute);  // A new file inherits its folder's ACL.
  for (const std::string& name : attribute_names(path)) {
    if (!copy_attribute(path, name, file)) {
      lost.insert("attribute " + name);
    }
  }
  // If the group could not be kept, the new group gets only the rights of other users.
  const mode_t mode =
      status.st_mode & (has_group ? ALLPERMS : S_IRWXU | S_IRWXO | (status.st_mode & S_IRWXO) << 3);
  if (fstat(file, &current) != 0 ||
      ((current.st_mode & ALLPERMS) != mode && fchmod(file, mode) != 0)) {
    lost.insert("mode");
  }
  if (futimens(file, std::array{status.st_atim, status.st_mtim}.data()) != 0) {
    lost.insert("modification time");
  }
  return join_names(lost);
}

}  // namespace pixrush::cli
