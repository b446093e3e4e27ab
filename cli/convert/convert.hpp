// The `convert` and `filter` commands.
#pragma once

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// `filter` is a conversion too.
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
