// Detects early that an input cannot be converted, where it would otherwise affect other inputs.
// Pipes are not read and the frames of streams are not decoded, so both always pass.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// Returns the error for a file that is missing or has an unsupported format. Reads only the file's
// start.
std::optional<Error> signature_error(const std::string& input);

// Decodes the files on the CPU, discards the pixels, and returns each file's error.
std::vector<std::optional<Error>> decode_errors(std::span<const std::string> inputs,
                                                const OutputSettings& settings);

}  // namespace pixrush::cli
