// The command line's grammar.
#include "cli/run.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace pixrush::cli {
namespace {

// An option whose values are the names that to_string() gives.
template <class Enum, class Value>
void add_choice(CLI::App& command, const std::string& name, Value& value,
                std::initializer_list<Enum> choices, const std::string& help) {
  std::map<std::string, Enum> by_name;
  std::vector<std::string> names;
  for (const Enum choice : choices) {
    by_name.emplace(names.emplace_back(to_string(choice)), choice);
  }
  command
      .add_option_function<std::string>(
          name, [&value, by_name](const std::string& text) { value = by_name.at(text); }, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case));
}

void add_inputs(CLI::App& command, InputArguments& inputs) {
  command.add_option("INPUT", inputs.paths, "Files, and folders to search");
  command.add_option("--files-from", inputs.list,
                     "A file that names an input on each line, or - for standard input");
}

void add_jpeg_options(CLI::App& command, ConvertArguments& arguments) {
  using enum Subsampling;
  EncodeOptions& jpeg = arguments.wishes.jpeg;
  CLI::App* group = command.add_option_group("JPEG");
  group->add_option("--quality", jpeg.quality, "The quality")
      ->check(CLI::Range(1, 100))
      ->default_str(std::to_string(kConversionQuality));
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
  command.final_callback([group, &arguments] {
    for (const CLI::Option* option : group->get_options()) {
      arguments.jpeg_option = *option ? option->get_name() : arguments.jpeg_option;
    }
  });
}

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "convert", "Convert JPEG, Motion JPEG and PNG files to PNG, JPEG or NumPy arrays");
  add_inputs(command, arguments.inputs);
  command.add_option("-o,--out", arguments.out, "A file for one input file, else a folder")
      ->required();
  add_choice(command, "--to", arguments.to, {FileFormat::jpeg, FileFormat::png, FileFormat::npy},
             "The format, by default from the output file's extension");
  add_choice(command, "--mode", arguments.wishes.mode,
             {Mode::native, Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::luma, Mode::ycbcr,
              Mode::nv12},
             "The channels or planes, by default the file's own channels");
  add_choice(command, "--colorspace", arguments.wishes.colorspace,
             {ColorSpace::automatic, ColorSpace::gray, ColorSpace::ycbcr, ColorSpace::rgb,
              ColorSpace::cmyk, ColorSpace::ycck},
             "What the components of a JPEG hold, in place of the guess");
  add_jpeg_options(command, arguments);
  add_choice(command, "--effort", arguments.wishes.effort, {Effort::fast, Effort::small},
             "How hard PNG is compressed: fast (the default), or small, on the CPU");
  command.add_option_function<std::string>(
      "--background",
      [&arguments](const std::string& text) { arguments.wishes.background = parse_color(text); },
      "What shows through alpha that must go: white (the default), black, gray, #RRGGBB or R,G,B");
  add_choice(command, "--engine", arguments.wishes.engine,
             {Engine::automatic, Engine::cpu, Engine::cuda}, "Who decodes and encodes");
  command.add_flag("--strip", arguments.wishes.strip, "Leave out EXIF and the ICC profile");
  command.add_flag("--no-orient", arguments.wishes.no_orient,
                   "Ignore the orientation in EXIF and XMP");
  command.add_flag("--partial", arguments.wishes.partial,
                   "Convert what can be read of a damaged file, with a warning");
  CLI::Option* force = command.add_flag("--force", arguments.force, "Overwrite outputs that exist");
  command
      .add_flag("--skip-existing", arguments.skip_existing, "Pass over inputs whose output exists")
      ->excludes(force);
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

CLI::App* add_info(CLI::App& app, InfoArguments& arguments) {
  CLI::App& command = *app.add_subcommand("info", "Describe files from their headers");
  add_inputs(command, arguments.inputs);
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

void add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "bench",
      "Measure pixrush beside nvJPEG and libjpeg-turbo, on your files or the standard sets");
  add_inputs(command, arguments.inputs);
  command.add_option("--only", arguments.only, "Run the cases whose name contains this");
  command.add_option("--seconds", arguments.settings.seconds, "The time for each figure")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  command.add_option("--batch", arguments.settings.batch_size, "Images in a batch")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  command.add_option("--files", arguments.files_to_convert, "The files that convert/hd converts")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  command.add_option("--ram-disk", arguments.ram_disk, "The folder in which it does so")
      ->capture_default_str();
  command.add_flag("!--no-rivals", arguments.settings.rivals, "Measure pixrush alone");
  command.add_option("-o,--out", arguments.out, "Write the results to this file as JSON");
  command.add_flag("--force", arguments.force, "Overwrite that file if it exists");
  command.add_option("--commit", arguments.commit, "The revision to name in the results");
  command.add_flag("--json", arguments.json, "Print the results as JSON");
}

int parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Exact image decoding and encoding on the GPU.", "pixrush");
  app.set_version_flag("--version", "pixrush " + std::string(version()));
  app.require_subcommand(1);
  ConvertArguments convert_arguments;
  InfoArguments info_arguments;
  BenchArguments bench_arguments;
  const CLI::App* convert_command = add_convert(app, convert_arguments);
  const CLI::App* info_command = add_info(app, info_arguments);
  add_bench(app, bench_arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    complain(std::string(error.what()) + "; see --help");
    return kWrongCall;
  }
  if (convert_command->parsed()) {
    return convert(convert_arguments);
  }
  return info_command->parsed() ? info(info_arguments) : benchmark(bench_arguments);
}

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    const int status = parse_and_run(argc, argv);
    flush_output();
    return status;
  } catch (const Error& error) {
    complain(error.cause());
    return error.kind() == ErrorKind::invalid_argument ? kWrongCall : kSomeFailed;
  } catch (const std::exception& error) {
    complain(error.what());
    return kSomeFailed;
  }
}

}  // namespace pixrush::cli
