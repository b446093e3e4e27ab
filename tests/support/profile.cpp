#include "support/profile.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace pixrush::test {
namespace {

int set_variable(const char* name, const std::string& value) {
  return setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

// Both variables are set at start-up. Adding one later would reallocate the environment, and leave
// a library that open_isolated has loaded with a dangling pointer to it.
int use_eager_profile() {
  return set_variable("PIXRUSH_PROFILE", "tests/support/eager.profile") +
         set_variable("XDG_CACHE_HOME", "/nonexistent");
}

[[maybe_unused]] const int kAtStartUp = use_eager_profile();

}  // namespace

ScopedProfile::ScopedProfile(const std::optional<std::string>& changes)
    : folder_(std::filesystem::temp_directory_path() /
              ("pixrush-machine-" + std::to_string(getpid()))) {
  std::filesystem::create_directories(folder_);
  set_variable("XDG_CACHE_HOME", folder_);
  set_variable("PIXRUSH_PROFILE", changes ? folder_ / "profile" : "");
  if (changes) {
    std::ofstream(folder_ / "profile") << *changes;
  }
}

ScopedProfile::~ScopedProfile() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  use_eager_profile();
}

}  // namespace pixrush::test
