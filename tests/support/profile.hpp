// Selects the profile that contexts plan with. The tests' default is eager.profile.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace pixrush::test {

// Replaces the profile for a scope, in which no other thread may run. The cache folder starts
// empty.
class Machine {
 public:
  // `changes` overrides rates of the built-in profile. Without it, contexts read the cache.
  explicit Machine(const std::optional<std::string>& changes = {});
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace pixrush::test
