// The flags that several commands share. CLI11 is slow to compile, so every flags.hpp is
// header-only, and only run.cpp includes them.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// Adds an option whose values are the names that to_string() gives.
template <class Enum, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        std::initializer_list<Enum> choices, const std::string& help) {
  std::map<std::string, Enum> by_name;
  std::vector<std::string> names;
  for (const Enum choice : choices) {
    by_name.emplace(names.emplace_back(to_string(choice)), choice);
  }
  return command
      .add_option_function<std::string>(
          name, [&value, by_name](const std::string& text) { value = by_name.at(text); }, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case));
}

inline void add_inputs(CLI::App& command, InputArguments& inputs) {
  command.add_option("INPUT", inputs.paths, "Files, folders to search, and - for standard input");
  command.add_option(
      "--files-from", inputs.list,
      "A file that names an input on each line or before each zero byte, or - for standard input");
  command
      .add_option("--include", inputs.include,
                  "Take only inputs that match this pattern, as in '*.jpg'")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  command
      .add_option("--exclude", inputs.exclude,
                  "Leave out files and folders that match this pattern")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

// Adds an option whose text is converted by parse().
template <class Value, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, Value& value, Parse parse,
                        const std::string& form, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&value, parse](const std::string& text) { value = parse(text); }, help)
      ->type_name(form);
}

inline void add_jpeg_options(CLI::App& command, OutputArguments& output) {
  using enum Subsampling;
  EncodeOptions& jpeg = output.settings.jpeg;
  CLI::App* group = command.add_option_group("JPEG");
  group->add_option("--quality", jpeg.quality, "The quality")
      ->check(CLI::Range(1, 100))
      ->default_str(std::to_string(kConversionQuality))
      ->each([&output](const std::string& /*text*/) { output.settings.names_quality = true; });
  add_choice(*group, "--subsampling", jpeg.subsampling, {s444, s422, s420, s440},
             "How colour is sampled, by default 4:2:0");
  group->add_flag("--optimize", jpeg.optimize, "Make Huffman tables for each file, to shrink it");
  group->add_flag("--progressive", jpeg.progressive, "Write progressive files, on the CPU");
  group->add_option("--restart", jpeg.restart, "The MCUs between restart markers")
      ->check(CLI::Range(0, 65535));
  CLI::Option* lossless =
      group->add_flag("--lossless", jpeg.lossless, "Write lossless files, which keep the depth")
          ->excludes("--quality", "--subsampling", "--progressive");
  group->add_option("--predictor", jpeg.predictor, "How those predict a sample")
      ->check(CLI::Range(1, 7))
      ->default_str("1")
      ->needs(lossless);
  group->final_callback([group, &output] {
    for (const CLI::Option* option : group->get_options()) {
      output.jpeg_option = *option ? option->get_name() : output.jpeg_option;
    }
  });
}

// Adds the flags of every command that writes pictures.
inline void add_output_options(CLI::App& command, OutputArguments& output,
                               const std::string& default_help,
                               std::initializer_list<FileFormat> formats = {
                                   FileFormat::jpeg, FileFormat::png, FileFormat::npy}) {
  add_choice(command, "--to", output.to, formats, "The format, by default " + default_help);
  add_jpeg_options(command, output);
  add_choice(command, "--effort", output.settings.effort, {Effort::fast, Effort::small},
             "How hard PNG is compressed: fast (the default), or small, on the CPU");
  add_choice(command, "--dtype", output.settings.dtype, {DType::uint8, DType::uint16},
             "For files of more than 8 bits: uint8 keeps the top 8, and uint16 all. By default all "
             "that the format holds");
  add_choice(command, "--engine", output.settings.engine,
             {Engine::automatic, Engine::cpu, Engine::cuda, Engine::hardware},
             "Who does the work. hardware only decodes, and is not exact");
  add_parsed(command, "--device", output.settings.requested_device, Device::parse, "DEVICE",
             "cpu, cuda or cuda:N. By default the first GPU, if there is one and it pays");
  command.add_option("--max-pixels", output.settings.limits.pixels, "Refuse a larger picture")
      ->check(CLI::Range(1.0, 1e12))
      ->capture_default_str();
  command
      .add_option("--max-cpu-seconds", output.settings.limits.cpu_seconds,
                  "For one arithmetic JPEG, or another file whose size does not bound its work")
      ->capture_default_str();
  command.add_flag("--force", output.force, "Overwrite outputs that exist");
}

}  // namespace pixrush::cli
