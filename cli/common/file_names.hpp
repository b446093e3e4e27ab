// What a file's name says.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixrush::cli {

// As an input this name is standard input, and as an output it is standard output.
constexpr std::string_view kStandardStream = "-";

// A file has this at the start of its name until it is whole.
constexpr std::string_view kTempPrefix = ".pixrush-";

// `same` stands for each input's own format.
enum class FileFormat { jpeg, png, npy, same };

std::string_view to_string(FileFormat format);
// With its dot.
std::string_view extension_of(FileFormat format);

std::optional<FileFormat> format_named_by(const std::filesystem::path& path);
bool has_stream_extension(const std::filesystem::path& path);
// Formats that pixrush cannot decode count too, so that they are reported and not passed over.
bool has_image_extension(const std::filesystem::path& path);

// An extension is that of an image, or else three letters, as in ".dat". So "1.2.840.1" and
// "Dr. Smith" have none.
std::string without_extension(std::string path);

// Whether it is the draft of an interrupted run, or one of the "._" files in which macOS keeps
// another file's attributes.
bool is_auxiliary_file(const std::filesystem::path& path);

}  // namespace pixrush::cli
