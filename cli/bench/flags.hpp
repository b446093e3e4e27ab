// The flags of the `bench` command.
#pragma once

#include "cli/bench/bench.hpp"
#include "cli/io/flags.hpp"

namespace pixrush::cli {

inline CLI::App* add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "bench",
      "Measure pixrush beside nvJPEG and libjpeg-turbo, on your files or the standard sets");
  add_inputs(command, arguments.inputs);
  command.add_option("--only", arguments.only, "Run the cases whose name contains this");
  command.add_option("--seconds", arguments.settings.seconds, "The time for each figure")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  command.add_option("--batch-size", arguments.settings.batch_size, "Images in a batch")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  command.add_option("--files", arguments.files_to_convert, "The files that convert/hd converts")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  command.add_option("--ram-disk", arguments.ram_disk, "The folder in which it does so")
      ->capture_default_str();
  command.add_flag("!--no-rivals", arguments.settings.rivals, "Measure pixrush alone");
  command.add_option("-o,--out", arguments.out, "Write the results to this file as JSON");
  command.add_option("--commit", arguments.commit, "The revision to name in the results");
  command.add_flag("--json", arguments.json, "Print the results as JSON");
  const std::vector<CLI::Option*> measuring = command.get_options(
      [&](const CLI::Option* option) { return option != command.get_help_ptr(); });
  command.add_option("--report", arguments.report, "Write them to this file as a page with charts");
  command.add_option("--charts", arguments.charts, "Write the main charts to this folder as SVG");
  CLI::Option* from = command.add_option("--from", arguments.from,
                                         "Draw the results in this JSON file, and measure nothing");
  for (CLI::Option* option : measuring) {
    from->excludes(option);
  }
  command.add_flag("--force", arguments.force, "Overwrite outputs that exist");
  return &command;
}

}  // namespace pixrush::cli
