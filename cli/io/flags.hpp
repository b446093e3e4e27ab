// The flags that several commands share. CLI11 is slow to compile, so every flags.hpp is
// header-only, and only run.cpp includes them.
#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "options/tables.hpp"

namespace pixrush::cli {

// Adds an option whose values are the names that to_string() gives.
template <class Value, class Choices>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const Choices& choices, const std::string& help) {
  using Enum = Choices::value_type;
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

template <class Value>
constexpr bool kIsNumber = std::is_arithmetic_v<Value>;
template <class Value>
constexpr bool kIsNumber<std::optional<Value>> = kIsNumber<Value>;

// Adds the flag for a row of options/tables.hpp, such as --border-value for "border_value". The
// field must be a bool, a number or an enumeration with choices.
template <class Options>
CLI::Option* add_field(CLI::App& command, Options& target, std::string_view name,
                       const std::string& help) {
  std::string flag = concat("--", name);
  std::ranges::replace(flag, '_', '-');
  options::for_each_field<Options>(
      [&]<class Value, class Constraint>(const options::Field<Options, Value, Constraint>& field) {
        if (field.name != name) {
          return;
        }
        if constexpr (std::ranges::range<Constraint>) {
          add_choice(command, flag, target.*field.member, field.constraint, help);
        } else if constexpr (std::is_same_v<Value, bool>) {
          command.add_flag(flag, target.*field.member, help);
        } else if constexpr (kIsNumber<Value>) {
          command.add_option(flag, target.*field.member, help);
        }
      });
  return command.get_option(flag);
}

inline void add_encode_flags(CLI::App& command, const FormatHandler& handler,
                             OutputSettings& settings) {
  const Format format = handler.format;
  CLI::App& group = handler.groups_flags
                        ? *command.add_option_group(std::string(formats::codec_of(format).title))
                        : command;
  for (const EncodeFlag& flag : handler.flags) {
    if (flag.help == nullptr) {
      continue;
    }
    CLI::Option* option = add_field(group, settings.encode, flag.name, flag.help);
    if (flag.max > flag.min) {
      option->check(CLI::Range(flag.min, flag.max));
    }
    if (flag.shown_default) {
      option->default_str(std::to_string(*flag.shown_default));
    }
    for (const char* excluded : flag.excludes) {
      option->excludes(excluded);
    }
    if (flag.needs != nullptr) {
      option->needs(flag.needs);
    }
    option->each([&settings, name = flag.name](const std::string& /*text*/) {
      settings.given_flags.insert(name);
    });
  }
}

// Adds the flags of every command that writes pictures.
inline void add_output_options(CLI::App& command, OutputArguments& output,
                               const std::string& default_help, bool allows_same = false) {
  std::vector<FileFormat> choices;
  for (const FormatHandler* handler : handlers()) {
    choices.push_back({handler->format});
  }
  choices.push_back(kNpyFormat);
  if (allows_same) {
    choices.push_back(kSameFormat);
  }
  add_choice(command, "--to", output.to, choices, "The format, by default " + default_help);
  for (const FormatHandler* handler : handlers()) {
    add_encode_flags(command, *handler, output.settings);
  }
  add_choice(command, "--dtype", output.settings.dtype, std::array{DType::uint8, DType::uint16},
             "For files of more than 8 bits: uint8 keeps the top 8, and uint16 all. By default all "
             "that the format holds");
  add_choice(command, "--engine", output.settings.engine, options::kEngines,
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
