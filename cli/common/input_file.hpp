// Reading an input, which may be a pipe or standard input, and telling a picture from Motion JPEG.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::cli {

// It follows links, and returns nothing if the input cannot be looked at.
std::optional<struct stat> status_of(const std::string& input);

// Whether it can be read only once, as a pipe or standard input can.
bool is_read_once(const std::string& input);

// These throw `io`, and `too_large` past the limit. What `poll` throws ends the call.
Descriptor open_input(const std::string& input, Descriptor::Use use, const Poll& poll);
std::vector<u8> read_input(const std::string& input, const Limits& limits = {});

// By the signature of a file that can be read again. Throws as format_of() does, and `io`.
Format format_of_file(const std::string& path);

}  // namespace pixrush::cli
