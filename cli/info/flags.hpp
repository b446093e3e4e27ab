// The flags of the `info` command.
#pragma once

#include "cli/info/info.hpp"
#include "cli/io/flags.hpp"

namespace pixrush::cli {

inline CLI::App* add_info(CLI::App& app, InfoArguments& arguments) {
  CLI::App& command = *app.add_subcommand("info", "Describe files from their headers");
  add_inputs(command, arguments.inputs);
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

}  // namespace pixrush::cli
