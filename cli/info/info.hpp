// The `info` command.
#pragma once

#include "cli/io/inputs.hpp"

namespace pixrush::cli {

struct InfoArguments {
  InputArguments inputs;
  bool json = false;
};
int info(const InfoArguments& arguments);

}  // namespace pixrush::cli
