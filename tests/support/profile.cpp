#include "support/profile.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace pixrush::test {
namespace {

int set_variable(const char* name, const std::string& value) {
  return setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

// Both are set from the start. Adding one later would move the environment from under a library
// that was opened apart.
int be_eager() {
  return set_variable("PIXRUSH_PROFILE", "tests/support/eager.profile") +
         set_variable("XDG_CACHE_HOME", "/nonexistent");
}

[[maybe_unused]] const int from_the_start = be_eager();

}  // namespace

Machine::Machine(const std::optional<std::string>& changes)
    : folder_(std::filesystem::temp_directory_path() /
              ("pixrush-machine-" + std::to_string(getpid()))) {
  std::filesystem::create_directories(folder_);
  set_variable("XDG_CACHE_HOME", folder_);
  set_variable("PIXRUSH_PROFILE", changes ? folder_ / "profile" : "");
  if (changes) {
    std::ofstream(folder_ / "profile") << *changes;
  }
}

Machine::~Machine() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  be_eager();
}

}  // namespace pixrush::test
