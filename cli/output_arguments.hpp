// Where a command's pictures go, and in which form.
#pragma once

#include <optional>
#include <string>

#include "cli/output_file.hpp"
#include "cli/recipe.hpp"

namespace pixrush::cli {

struct OutputArguments {
  std::string path;
  std::optional<FileFormat> to;
  Wishes wishes;
  std::string jpeg_option;  // The name of one that was given, if any.
  bool force = false;
};

// With the format, which the name of one file may tell. Throws `invalid_argument` if the arguments
// contradict each other.
Wishes settle_wishes(const OutputArguments& output, bool is_one_file);

// Throws `invalid_argument` if both would go to standard output.
void refuse_json_beside_picture(bool prints_json, const std::string& output);

// For a picture that a command has made, and whose only metadata is its colours. It returns a
// warning if the format cannot hold those. Throws.
std::string write_picture(const Image& image, const Destination& destination, const Wishes& wishes,
                          Context& context, OutputWriter& writer,
                          const ColorDescription& colors = {});

}  // namespace pixrush::cli
