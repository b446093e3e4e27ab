// Finding out early that an input cannot be converted, where it would otherwise affect others.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// A pipe is not read, and a stream's frames are not decoded, so both pass these.

// It reads only the start of a file that is missing or has another format.
std::optional<Error> problem_of_signature(const std::string& input);

// It decodes the files on the CPU, and keeps none of their pixels.
std::vector<std::optional<Error>> problems_of_decoding(std::span<const std::string> inputs,
                                                       const Wishes& wishes);

}  // namespace pixrush::cli
