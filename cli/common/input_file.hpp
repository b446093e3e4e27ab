// Reads an input, which may be a file, a pipe or standard input.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::cli {

// This name means standard input as an input, and standard output as an output.
constexpr std::string_view kStandardStream = "-";

// Returns the result of stat(), which follows links, or nothing if that call fails.
std::optional<struct stat> status_of(const std::string& input);

// Whether the input can be read only once, like a pipe or standard input.
bool is_read_once(const std::string& input);

// Both functions throw `io`, and read_input() throws `too_large` past the limit. An exception from
// `poll` cancels the call.
Descriptor open_input(const std::string& input, Descriptor::Use use, const Poll& poll);
std::vector<u8> read_input(const std::string& input, const Limits& limits = {});

// Identifies a regular file by its signature. Throws `io`, or why the signature is not recognised.
Format format_of_file(const std::string& path);

// Whether the input is a regular file of which the library reads only the parts that it needs, if
// it is given the path. This function throws no Error.
bool is_read_in_parts(const std::string& input);

}  // namespace pixrush::cli
