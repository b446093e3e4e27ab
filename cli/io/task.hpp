// One input of a conversion, or one frame of it, and its output file.
#pragma once

#include <memory>
#include <string>

#include "cli/io/file_names.hpp"
#include "cli/io/stream_detection.hpp"
#include "pixrush/mjpeg.hpp"

namespace pixrush::cli {

// This struct is kept small, since there may be millions of tasks.
struct Task {
  std::string input;
  std::string output;
  std::unique_ptr<const Error> error;
  std::unique_ptr<MjpegFrame> frame{};  // Set if the task is one frame of the input.
  std::unique_ptr<InputData> data{};    // Set if a pipe was read to classify it.
  bool skipped = false;
  // Each frame of a stream gets its own task, with the frame number in the output's name.
  bool is_stream = false;

  [[nodiscard]] bool is_pending() const { return !error && !skipped; }
  void set_error(const Error& failure) {
    skipped = false;
    error = std::make_unique<Error>(failure);
  }
};

// The output of a stream is a pattern with a placeholder for the frame number.
std::string frame_pattern(const std::string& picture_output, FileFormat format);
std::string frame_output(const std::string& pattern, u64 index);
// Returns the pattern that could give a frame this name, or an empty string.
std::string frame_pattern_matching(const std::string& name);

}  // namespace pixrush::cli
