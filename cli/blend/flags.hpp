// The flags of the `blend` command.
#pragma once

#include "cli/blend/blend.hpp"
#include "cli/io/flags.hpp"
#include "ops/blend/pass.hpp"

namespace pixrush::cli {

inline CLI::App* add_blend(CLI::App& app, BlendArguments& arguments) {
  CLI::App& command = *app.add_subcommand("blend", "Blend pictures on one canvas, band by band");
  BlendOptions& options = arguments.options;
  add_inputs(command, arguments.inputs);
  command
      .add_option("-o,--out", arguments.output.path, "The file to write, or - for standard output")
      ->required();
  command
      .add_option(
          "--mask", arguments.masks,
          "A picture's weights, in place of its alpha. Give it for each, or for the first of two")
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>(
          "--at",
          [&options](const std::vector<std::string>& texts) {
            std::ranges::transform(texts, std::back_inserter(options.offsets), parse_position);
          },
          "Where a picture's top left pixel lies. Give it for each")
      ->type_name("X,Y")
      ->allow_extra_args(false);
  add_parsed(command, "--canvas", options.canvas, parse_full_size, "WxH",
             "The result's size, by default enough for all pictures");
  command.add_option("--bands", options.bands, "How often the canvas is halved")
      ->check(CLI::Range(0, ops::blend::kMaxBands))
      ->capture_default_str();
  add_field(command, options, "coverage",
            "Which pixels without weight are picture: by default all but a warp's black and "
            "fringe, or none, or all");
  add_output_options(command, arguments.output, "from the output's extension");
  command.add_flag("--json", arguments.json, "Print the outcome as a line of JSON");
  return &command;
}

}  // namespace pixrush::cli
