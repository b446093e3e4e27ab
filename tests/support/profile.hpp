// Selects the profile that contexts plan with. The tests' default is eager.profile.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace pixrush::test {

// Replaces the profile for a scope, in which no other thread may run. The cache folder starts
// empty.
class ScopedProfile {
 public:
  // `changes` overrides rates of the built-in profile. Without it, contexts read the cache.
  explicit ScopedProfile(const std::optional<std::string>& changes = {});
  ScopedProfile(const ScopedProfile&) = delete;
  ScopedProfile& operator=(const ScopedProfile&) = delete;
  ~ScopedProfile();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace pixrush::test
