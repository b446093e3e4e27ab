// Tells a single picture from a Motion JPEG stream.
#pragma once

#include "cli/common/input_file.hpp"
#include "cli/formats/jpeg/layout.hpp"

namespace pixrush::cli {

// The first JPEG of a file, even after a multipart header or the rest of a cut frame. It is empty
// for a file of another format.
JpegOutline first_jpeg_of(Bytes file);

// A file is Motion JPEG if another picture of about its first one's size follows that closely, and
// the first does not claim it as its own, as that of an MPO does.
bool has_next_frame(const JpegOutline& first);

// An input that has been read until it was clear what it is.
struct InputData {
  bool is_stream = false;
  std::vector<u8> bytes;  // All of a picture.
  // For a stream that can be read only once, `bytes` are its start and this gives the rest.
  std::optional<Descriptor> pipe;
};
InputData read_picture_or_stream(const std::string& input, const Poll& poll);

// The name counts where the content cannot tell: for a pipe, and for a stream of one frame. This
// reads at most the start of a file and nothing of a pipe, and throws nothing.
bool is_stream_by_name(const std::string& input);
bool is_stream(const std::string& input);

// No frame of a stream is longer, so this much of a file decides what it is.
constexpr size_t kMaxProbeBytes = 65 * kMiB;

}  // namespace pixrush::cli
