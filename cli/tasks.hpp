// Which file a conversion makes of which.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace pixrush::cli {

// It is small, since there may be millions.
struct Task {
  std::string input;
  std::string output;
  std::unique_ptr<const Error> refusal;
  bool skipped = false;

  [[nodiscard]] bool is_open() const { return !refusal && !skipped; }
};

// Both throw `invalid_argument` for a wrong call.
FileFormat choose_format(const ConvertArguments& arguments);
std::vector<Task> plan_tasks(const ConvertArguments& arguments, FileFormat format);

}  // namespace pixrush::cli
