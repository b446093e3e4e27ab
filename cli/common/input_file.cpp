#include "cli/common/input_file.hpp"

#include <unistd.h>

#include <array>
#include <tuple>

#include "core/fail.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
std::optional<struct stat> status_of(const std::string& input) {
  struct stat status{};
  const int result =
      input == kStandardStream ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status);
  return result == 0 ? std::optional(status) : std::nullopt;
}

bool is_read_once(const std::string& input) {
  const std::optional<struct stat> status = status_of(input);
  return input == kStandardStream ||
         (status && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode));
}

Descriptor open_input(const std::string& input, Descriptor::Use use, const Poll& poll) {
  if (input != kStandardStream) {
    return CancelToken::watch(
        poll, [&](CancelToken& cancel) { return open_to_read(input, use, cancel); });
  }
  Descriptor file(dup(STDIN_FILENO));
  if (file.get() < 0) {
    fail_with_errno("cannot read standard input");
  }
  return file;
}

std::vector<u8> read_input(const std::string& input, const Limits& limits) {
  if (input != kStandardStream) {
    return read_file(input, limits);
  }
  CancelToken never_cancelled;
  return read_pipe(open_input(input, Descriptor::Use::long_lived, {}), limits, never_cancelled);
}

Format format_of_file(const std::string& path) {
  std::array<u8, formats::kSignatureBytes> start{};
  const size_t bytes =
      read_some(open_input(path, Descriptor::Use::short_lived, {}), start).value_or(0);
  return formats::identify(Bytes(start).first(bytes)).format;
}

bool is_read_in_parts(const std::string& input) {
  bool reads_parts = false;
  std::ignore = failure_of([&] {
    reads_parts = !is_read_once(input) && formats::codec_of(format_of_file(input)).reads_parts;
  });
  return reads_parts;
}

}  // namespace pixrush::cli
