// The `convert` and `filter` commands.
#pragma once

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// The arguments of `convert`, and of `filter`, which is a conversion with a filter.
struct ConvertArguments {
  InputArguments inputs;
  OutputArguments output;
  std::string root;
  bool skip_existing = false;
  bool dry_run = false;
  bool json = false;
};
int convert(const ConvertArguments& arguments);

}  // namespace pixrush::cli
