#include "cli/io/stream_detection.hpp"

#include <algorithm>

#include "cli/io/file_names.hpp"
#include "cli/metadata/format_handler.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"

namespace pixrush::cli {
namespace {

// Appends the data that is available, and returns the number of bytes as read_some() does.
std::optional<size_t> read_more(const Descriptor& file, std::vector<u8>& bytes,
                                size_t block_bytes) {
  const size_t old_size = bytes.size();
  bytes.resize(old_size + block_bytes);
  const std::optional<size_t> bytes_read = read_some(file, std::span(bytes).subspan(old_size));
  bytes.resize(old_size + bytes_read.value_or(0));
  return bytes_read;
}

// Reads until the data is found to be a stream, the input ends, or `max_bytes` have been read.
InputData read_and_classify(const std::string& input, size_t max_bytes, const Poll& poll) {
  constexpr size_t kBlockBytes = 4 * kMiB;
  constexpr size_t kPipeBytes = 64 << 10;
  const bool reads_once = is_read_once(input);
  const std::optional<struct stat> status = reads_once ? std::nullopt : status_of(input);
  const size_t file_bytes = status ? status->st_size : 0;
  Descriptor file = open_input(
      input, reads_once ? Descriptor::Use::long_lived : Descriptor::Use::short_lived, poll);
  InputData data;
  size_t checked_bytes = 0;
  for (bool ended = false; !ended && !data.is_stream;) {
    if (poll) {
      poll();
    }
    const std::optional<size_t> bytes_read = read_more(
        file, data.bytes,
        file_bytes > data.bytes.size() ? std::min(file_bytes - data.bytes.size(), kBlockBytes)
                                       : kPipeBytes);
    const size_t size = data.bytes.size();
    ended = bytes_read == 0 || size >= max_bytes || (size > 0 && size == file_bytes);
    // Checking at each doubling keeps the time linear. A live camera is checked when it pauses.
    if (size > checked_bytes && (ended || !bytes_read || size >= 2 * checked_bytes)) {
      data.is_stream = open_container(data.bytes)->has_next_frame();
      checked_bytes = size;
    }
  }
  if (data.is_stream && reads_once) {
    data.pipe.emplace(std::move(file));
  }
  return data;
}

}  // namespace

InputData read_picture_or_stream(const std::string& input, const Poll& poll) {
  if (is_stream_by_name(input)) {
    return {true, {}, std::nullopt};
  }
  InputData data = read_and_classify(input, Limits().file_bytes + 1, poll);
  if (!data.is_stream) {
    check_file_bytes(data.bytes.size(), {});
  }
  return data;
}

bool is_stream_by_name(const std::string& input) {
  if (!has_stream_extension(input)) {
    return false;
  }
  Format format = kCameraFormat;
  const std::optional<Error> unknown =
      is_read_once(input) ? std::nullopt : failure_of([&] { format = format_of_file(input); });
  return format == kCameraFormat && (!unknown || unknown->kind() != ErrorKind::unsupported);
}

bool is_stream(const std::string& input) {
  bool has_frames = is_stream_by_name(input);
  if (!has_frames && !is_read_once(input) && !is_read_in_parts(input)) {
    // Errors are ignored here, since an unreadable input is reported when it is processed.
    std::ignore =
        failure_of([&] { has_frames = read_and_classify(input, kMaxProbeBytes, {}).is_stream; });
  }
  return has_frames;
}

}  // namespace pixrush::cli
