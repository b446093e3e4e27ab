#include "cli/io/stream_detection.hpp"
#include <algorithm>
#include "cli/common/file_names.hpp"
#include "cli/metadata/trailer.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
namespace {

// Appends what the file has ready. It returns how many bytes came, as read_some() does.
std::optional<size_t> read_more(const Descriptor& file, std::vector<u8>& bytes,
                                size_t block_bytes) {
  const size_t old_size = bytes.size();
  bytes.resize(old_size + block_bytes);
  const std::optional<size_t> bytes_read = read_some(file, std::span(bytes).subspan(old_size));
  bytes.resize(old_size + bytes_read.value_or(0));
  return bytes_read;
}

// Reads until the bytes prove to be a stream, or to the end, or until there are `max_bytes`.
InputData read_and_classify(const std::string& input, size_t max_bytes, const Poll& poll) {
  constexpr size_t kBlockBytes = 4 * kMiB;
  constexpr size_t kPipeBytes = 64 << 10;
  const bool reads_once = is_read_once(input);
  const std::optional<struct stat> status = reads_once ? std::nullopt : status_of(input);
  const size_t file_bytes = status ? status->st_size : 0;
  Descriptor file =
      open_input(input, reads_once ? Descriptor::Use::lasting : Descriptor::Use::brief, poll);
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
      data.is_stream = has_next_frame(first_jpeg_of(data.bytes));
      checked_bytes = size;
    }
  }
  if (data.is_stream && reads_once) {
    data.pipe.emplace(std::move(file));
  }
  return data;
}

}  // namespace

JpegOutline first_jpeg_of(Bytes file) {
  Format format = Format::jpeg;
  if (const std::optional<Error> unknown = failure_of([&] { format = formats::format_of(file); })) {
    // Documents and archives may hold JPEGs too, which are no frames.
    const bool is_container =
        as_text(file).starts_with("%PDF") || as_text(file).starts_with("PK\3\4");
    return unknown->kind() == ErrorKind::not_an_image && !is_container ? find_jpeg(file)
                                                                       : JpegOutline();
  }
  return format == Format::jpeg ? outline_of(file) : JpegOutline();
}

bool has_next_frame(const JpegOutline& first) {
  // Between frames there may be headers, or an AVI's sound. Padding has any length.
  constexpr std::ptrdiff_t kMaxGapBytes = 64 << 10;
  if (first.trailer.empty() || owns_trailer(first)) {
    return false;
  }
  const JpegOutline second = find_jpeg(first.trailer);
  if (!second.has_scan) {
    return false;
  }
  const Bytes gap = first.trailer.first(second.picture.data() - first.trailer.data());
  const u64 first_pixels = first.width * first.height;
  const u64 second_pixels = second.width * second.height;
  return std::ssize(gap) - std::ranges::count(gap, 0) <= kMaxGapBytes &&
         std::max(first_pixels, second_pixels) <= 2 * std::min(first_pixels, second_pixels);
}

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
  Format format = Format::jpeg;
  const std::optional<Error> unknown =
      is_read_once(input) ? std::nullopt : failure_of([&] { format = format_of_file(input); });
  return format == Format::jpeg && (!unknown || unknown->kind() != ErrorKind::unsupported);
}

bool is_stream(const std::string& input) {
  bool has_frames = is_stream_by_name(input);
  if (!has_frames && !is_read_once(input)) {
    // An input that cannot be read is reported when its turn comes.
    std::ignore =
        failure_of([&] { has_frames = read_and_classify(input, kMaxProbeBytes, {}).is_stream; });
  }
  return has_frames;
}

}  // namespace pixrush::cli
