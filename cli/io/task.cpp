#include "cli/io/task.hpp"

#include <fmt/format.h>

#include "cli/metadata/format_handler.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

constexpr std::string_view kNumberPlaceholder = "######";

}  // namespace

std::string frame_pattern(const std::string& picture_output, FileFormat format) {
  if (picture_output == kStandardStream) {
    return picture_output;
  }
  return concat(without_extension(picture_output), "-", kNumberPlaceholder,
                extension_of(format == kSameFormat ? FileFormat{kCameraFormat} : format));
}

std::string frame_output(const std::string& pattern, u64 index) {
  const size_t at = pattern.rfind(kNumberPlaceholder);
  return at == std::string::npos ? pattern
                                 : std::string(pattern).replace(
                                       at, kNumberPlaceholder.size(),
                                       fmt::format("{:0{}}", index, kNumberPlaceholder.size()));
}

std::string frame_pattern_matching(const std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos || dot == 0) {
    return {};
  }
  const size_t first_digit = name.find_last_not_of("0123456789", dot - 1) + 1;
  return dot - first_digit < kNumberPlaceholder.size()
             ? ""
             : std::string(name).replace(first_digit, dot - first_digit, kNumberPlaceholder);
}

}  // namespace pixrush::cli
