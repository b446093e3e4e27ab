// The `blend` command.
#pragma once

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

struct BlendArguments {
  InputArguments inputs;
  OutputArguments output;
  std::vector<std::string> masks;
  BlendOptions options;
  bool json = false;
};
int blend(const BlendArguments& arguments);

}  // namespace pixrush::cli
