#include "cli/common/file_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "cli/common/text.hpp"

namespace pixrush::cli {
namespace {

constexpr std::array kJpegExtensions = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"};
constexpr std::array kPngExtensions = {".png", ".apng"};
constexpr std::array kStreamExtensions = {".mjpeg", ".mjpg"};
constexpr std::array kOtherImageExtensions = {".webp", ".heic", ".heif", ".avif", ".jp2",
                                              ".j2k",  ".jls",  ".jxl",  ".tif",  ".tiff",
                                              ".dcm",  ".gif",  ".bmp"};

template <size_t kCount>
bool has_extension(const std::filesystem::path& path,
                   const std::array<const char*, kCount>& extensions) {
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0;
}

}  // namespace

std::string_view to_string(FileFormat format) {
  constexpr std::array kNames = {"jpeg", "png", "npy", "same"};
  return kNames.at(static_cast<size_t>(format));
}

std::string_view extension_of(FileFormat format) {
  constexpr std::array kExtensions = {".jpg", ".png", ".npy", ""};
  return kExtensions.at(static_cast<size_t>(format));
}

std::optional<FileFormat> format_named_by(const std::filesystem::path& path) {
  if (has_extension(path, kJpegExtensions)) {
    return FileFormat::jpeg;
  }
  if (has_extension(path, kPngExtensions)) {
    return FileFormat::png;
  }
  return has_extension(path, std::array{".npy"}) ? std::optional(FileFormat::npy) : std::nullopt;
}

bool has_stream_extension(const std::filesystem::path& path) {
  return has_extension(path, kStreamExtensions);
}

bool has_image_extension(const std::filesystem::path& path) {
  return has_extension(path, kJpegExtensions) || has_extension(path, kPngExtensions) ||
         has_stream_extension(path) || has_extension(path, kOtherImageExtensions);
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
