// One input of a conversion, or one frame of it, and the file that is made of it.
#pragma once

#include <memory>
#include <string>

#include "cli/common/file_names.hpp"
#include "cli/io/stream_detection.hpp"
#include "pixrush/mjpeg.hpp"

namespace pixrush::cli {

// It is small, since there may be millions.
struct Task {
  std::string input;
  std::string output;
  std::unique_ptr<const Error> refusal;
  std::unique_ptr<MjpegFrame> frame{};  // If it is for one frame of the input.
  std::unique_ptr<Reading> reading{};   // If a pipe had to be read to tell what it holds.
  bool skipped = false;
  bool is_stream = false;  // Each frame gets a task, with its number in the output's name.

  [[nodiscard]] bool is_open() const { return !refusal && !skipped; }
  void refuse(const Error& error) {
    skipped = false;
    refusal = std::make_unique<Error>(error);
  }
};

// A stream's output is a pattern, with a place for the frame's number.
std::string frame_pattern(const std::string& picture_output, FileFormat format);
std::string frame_output(const std::string& pattern, u64 index);
// The pattern of a stream that would have a frame of this name, or empty.
std::string frame_pattern_matching(const std::string& name);

}  // namespace pixrush::cli
