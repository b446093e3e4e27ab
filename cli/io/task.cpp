#include "cli/io/task.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

constexpr std::string_view kNumber = "######";

}  // namespace

std::string frame_pattern(const std::string& picture_output, FileFormat format) {
  if (picture_output == kStandardStream) {
    return picture_output;
  }
  return concat(without_extension(picture_output), "-", kNumber,
                extension_of(format == FileFormat::same ? FileFormat::jpeg : format));
}

std::string frame_output(const std::string& pattern, u64 index) {
  const size_t at = pattern.rfind(kNumber);
  return at == std::string::npos
             ? pattern
             : std::string(pattern).replace(at, kNumber.size(),
                                            fmt::format("{:0{}}", index, kNumber.size()));
}

std::string frame_pattern_matching(const std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos || dot == 0) {
    return {};
  }
  const size_t digits_at = name.find_last_not_of("0123456789", dot - 1) + 1;
  return dot - digits_at < kNumber.size()
             ? ""
             : std::string(name).replace(digits_at, dot - digits_at, kNumber);
}

}  // namespace pixrush::cli
