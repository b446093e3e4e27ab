#include "cli/io/file_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "cli/common/output_file.hpp"
#include "cli/metadata/format_handler.hpp"
#include "core/lower_case.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
namespace {

constexpr std::array kStreamExtensions = {".mjpeg", ".mjpg"};
constexpr std::array kOtherImageExtensions = {".heic", ".heif", ".jxl", ".dcm"};

std::string lower_case_extension(const std::filesystem::path& path) {
  return lower_case(path.extension().string());
}

}  // namespace

std::string_view to_string(FileFormat format) {
  if (format.codec) {
    return to_string(*format.codec);
  }
  return format.is_same ? "same" : "npy";
}

std::string_view extension_of(FileFormat format) {
  if (format.codec) {
    return formats::codec_of(*format.codec).extensions.front();
  }
  return format.is_same ? "" : ".npy";
}

std::optional<FileFormat> format_named_by(const std::filesystem::path& path) {
  const std::string extension = lower_case_extension(path);
  for (const codec::Codec* codec : formats::codecs()) {
    if (std::ranges::count(codec->extensions, extension) > 0) {
      return FileFormat{codec->format};
    }
  }
  return extension == extension_of(kNpyFormat) ? std::optional(kNpyFormat) : std::nullopt;
}

bool has_stream_extension(const std::filesystem::path& path) {
  return std::ranges::count(kStreamExtensions, lower_case_extension(path)) > 0;
}

bool has_image_extension(const std::filesystem::path& path) {
  return format_named_by(path).value_or(kNpyFormat) != kNpyFormat || has_stream_extension(path) ||
         std::ranges::count(kOtherImageExtensions, lower_case_extension(path)) > 0;
}

std::string without_extension(std::string path) {
  const std::filesystem::path name = path.substr(path.rfind('/') + 1);
  const std::string extension = name.extension().string();
  const auto is_letter = [](unsigned char character) { return std::isalpha(character) != 0; };
  if ((extension.size() == 4 && std::ranges::count_if(extension, is_letter) == 3) ||
      has_image_extension(name)) {
    path.resize(path.size() - extension.size());
  }
  return path;
}

bool is_auxiliary_file(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(kTempPrefix) || name.starts_with("._");
}

}  // namespace pixrush::cli
