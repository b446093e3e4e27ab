// Who may read an output, and what a file keeps when it is replaced.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

namespace pixrush::cli {

// Those who, beside its owner, may read what is made of some inputs.
class Readers {
 public:
  // Leaves only those who may also read this input. A pipe excludes nobody.
  void limit_to(const std::string& input, const std::optional<struct stat>& status);
  void limit_to(const std::string& input);

  // The permissions that an output may have, if it belongs to that group. With none given, it
  // returns the most that any group allows.
  [[nodiscard]] mode_t allowed_mode(std::optional<gid_t> group = std::nullopt) const;
  [[nodiscard]] bool depends_on_group() const { return !is_public_ && group_; }

 private:
  bool is_public_ = true;
  std::optional<gid_t> group_;  // If it is not public, this is the one group that may read.
};

// Gives an open file the owner, the extended attributes, the mode and the times of the file at
// `path`. It sets all that it can, and returns what it could not, or an empty text.
std::string copy_attributes(const std::filesystem::path& path, const struct stat& status, int file);

}  // namespace pixrush::cli
