// Which file a conversion makes of which.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "pixrush/mjpeg.hpp"

namespace pixrush::cli {

// It is small, since there may be millions.
struct Task {
  std::string input;
  std::string output;
  std::unique_ptr<const Error> refusal;
  std::unique_ptr<MjpegFrame> frame{};  // If it is for one frame of the input.
  bool skipped = false;
  bool is_stream = false;  // Each frame gets a task, with its number in the output's name.

  [[nodiscard]] bool is_open() const { return !refusal && !skipped; }
};

std::string frame_output(const Task& stream, u64 index);

bool writes_one_file(const ConvertArguments& arguments);
// Throws `invalid_argument` for a wrong call.
std::vector<Task> plan_tasks(const ConvertArguments& arguments, FileFormat format);

}  // namespace pixrush::cli
