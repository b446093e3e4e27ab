#pragma once

#include <filesystem>
#include <initializer_list>

#include "core/bytes.hpp"

namespace pixrush::cli {

// Whether anything has this name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

// Throws `io` if the path is taken, unless by a file that may be overwritten.
void check_writable(const std::filesystem::path& path, bool overwrite);

// The file appears with all its parts, or not at all. Makes the folders above it.
void write_whole(const std::filesystem::path& path, std::initializer_list<Bytes> parts,
                 bool overwrite);

}  // namespace pixrush::cli
