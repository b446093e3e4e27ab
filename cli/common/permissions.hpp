// The permissions of outputs, and the attributes that a replaced file keeps.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

namespace pixrush::cli {

// The users, beside the owner, who may read an output: those who may read all of its inputs.
class ReadAccess {
 public:
  // Removes the users who may not read this input. A pipe removes nobody.
  void restrict_to(const std::string& input, const std::optional<struct stat>& status);
  void restrict_to(const std::string& input);

  // Returns the permissions that an output may have if it belongs to `group`. Without a group,
  // returns the most that any group allows.
  [[nodiscard]] mode_t allowed_mode(std::optional<gid_t> group = std::nullopt) const;
  [[nodiscard]] bool depends_on_group() const { return !is_public_ && group_; }

 private:
  bool is_public_ = true;
  // The only group that may read an output that is not public.
  std::optional<gid_t> group_;
};

// Gives an open file the owner, extended attributes, mode and times of the file at `path`. Sets all
// that can be set, and returns the names of the others, or an empty string.
std::string copy_attributes(const std::filesystem::path& path, const struct stat& status, int file);

}  // namespace pixrush::cli
