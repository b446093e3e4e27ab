// Tells a single picture from a Motion JPEG stream.
#pragma once

#include "cli/common/input_file.hpp"

namespace pixrush::cli {

// An input that has been read far enough to tell a picture from a stream.
struct InputData {
  bool is_stream = false;
  std::vector<u8> bytes;  // The whole file, if the input is a picture.
  // Set for a stream that can be read only once. `bytes` is then the start of the stream, and this
  // descriptor gives the remainder.
  std::optional<Descriptor> pipe;
};
InputData read_picture_or_stream(const std::string& input, const Poll& poll);

// The name decides where the content cannot: for a pipe, and for a stream of one frame. These
// functions read at most the start of a file and nothing of a pipe, and throw nothing.
bool is_stream_by_name(const std::string& input);
bool is_stream(const std::string& input);

// No frame of a stream is longer than this, so this many bytes are enough to classify a file.
constexpr size_t kMaxProbeBytes = 65 * kMiB;

}  // namespace pixrush::cli
