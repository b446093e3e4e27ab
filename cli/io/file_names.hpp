// File formats by their names and extensions.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "pixrush/encoding.hpp"

namespace pixrush::cli {

// The format of an output: one of the library's formats, or one of the two constants below.
struct FileFormat {
  std::optional<Format> codec{};
  bool is_same = false;

  auto operator<=>(const FileFormat&) const = default;
};
constexpr FileFormat kNpyFormat{};
constexpr FileFormat kSameFormat{.is_same = true};  // Each output has its input's format.

std::string_view to_string(FileFormat format);
// Returns the usual extension, with its dot.
std::string_view extension_of(FileFormat format);

std::optional<FileFormat> format_named_by(const std::filesystem::path& path);
bool has_stream_extension(const std::filesystem::path& path);
// Formats that pixrush cannot decode count too, so that their files are reported and not skipped.
bool has_image_extension(const std::filesystem::path& path);

// Removes an image extension, or any extension of three letters, such as ".dat". So "1.2.840.1" and
// "Dr. Smith" are unchanged.
std::string without_extension(std::string path);

// Whether the path names a temporary file of an interrupted run, or one of the "._" files in which
// macOS keeps another file's attributes.
bool is_auxiliary_file(const std::filesystem::path& path);

}  // namespace pixrush::cli
