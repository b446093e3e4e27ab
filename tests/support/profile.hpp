// The machine that contexts plan for. Unless a test says otherwise it is eager.profile's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace pixrush::test {

// For a scope in which no other thread runs. Its cache folder starts out empty.
class Machine {
 public:
  // A made-up one, as changes to the built-in profile. Without any, contexts read the cache.
  explicit Machine(const std::optional<std::string>& changes = {});
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace pixrush::test
