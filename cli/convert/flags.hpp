// The flags of the `convert` and `filter` commands.
#pragma once

#include "cli/common/input_file.hpp"
#include "cli/common/text.hpp"
#include "cli/convert/convert.hpp"
#include "cli/convert/kernel_text.hpp"
#include "cli/io/flags.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {

inline void add_resize_options(CLI::App& command, Edits& edits) {
  CLI::App* group = command.add_option_group("Resizing");
  CLI::Option* size =
      add_parsed(*group, "--resize", edits.box, parse_size, "WxH",
                 "Shrink pictures to fit inside this box, of which one side may be left out");
  add_choice(*group, "--fit", edits.fit,
             std::array{Fit::contain, Fit::cover, Fit::pad, Fit::stretch},
             "How they meet the box, for which they are then enlarged too")
      ->needs(size);
  add_choice(*group, "--filter", edits.resampling, options::kFilters,
             "Pillow's filter, by default bicubic")
      ->needs(size);
}

inline void add_region_options(CLI::App& command, DecodeOptions& decode) {
  const auto add_index = [&](const char* name, std::vector<int>& indices, const char* help) {
    command.add_option_function<int>(
               name, [&indices](int index) { indices = {index}; }, help)
        ->check(CLI::NonNegativeNumber);
  };
  add_index("--frame", decode.frame, "The page or the animation's frame, counted from 0");
  add_index("--level", decode.level, "The level of a pyramid, as info lists them");
  add_parsed(
      command, "--crop", decode.crop,
      [](const std::string& text) { return std::vector{parse_crop(text)}; }, "L,T,R,B",
      "Take only this rectangle, in the upright pixels of that level, before any resize");
}

inline CLI::App* add_conversion(CLI::App& app, const std::string& name, const std::string& help,
                                ConvertArguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  OutputSettings& settings = arguments.output.settings;
  add_inputs(command, arguments.inputs);
  command
      .add_option("-o,--out", arguments.output.path,
                  "A file or - (standard output) for one input file, else a folder")
      ->required();
  command
      .add_option("--root", arguments.root,
                  "The folder from which the inputs' tree is mirrored. For a list it is by default "
                  "the working directory")
      ->type_name("FOLDER");
  add_output_options(command, arguments.output,
                     "from the output file's extension. same keeps each input's", true);
  add_choice(command, "--mode", settings.decode.mode,
             std::array{Mode::native, Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::luma,
                        Mode::ycbcr, Mode::nv12, Mode::index},
             "The channels, planes or palette indices, by default the file's own channels");
  add_field(command, settings.decode, "colorspace",
            "What the components of a JPEG hold, in place of the guess");
  add_field(command, settings.decode, "to_srgb",
            "Convert the colours from the ICC profile to sRGB");
  add_region_options(command, settings.decode);
  add_resize_options(command, settings.edits);
  add_parsed(command, "--background", settings.background, parse_color, "COLOR",
             "What shows through alpha that must go, and what pads: white (the default), black, "
             "gray, #RRGGBB or R,G,B");
  CLI::Option* keep =
      add_choice(command, "--keep", settings.keep, std::array{Keep::all, Keep::icc, Keep::none},
                 "Which metadata stays. By default all does, but a resized or "
                 "filtered copy loses positions, serial numbers and maker notes");
  command
      .add_flag_callback(
          "--strip", [&settings] { settings.keep = Keep::icc_unless_srgb; },
          "Leave out all metadata except a colour profile that is not sRGB")
      ->excludes(keep);
  command.add_flag(
      "--allow-loss", settings.allow_loss,
      "Convert a file in place even if that loses frames, a video, exact samples or other data");
  command.add_flag_callback(
      "--no-orient", [&settings] { settings.decode.orient = false; },
      "Ignore the orientation in EXIF and XMP");
  add_field(command, settings.decode, "partial",
            "Convert what can be read of a damaged file, with a warning");
  command
      .add_flag("--skip-existing", arguments.skip_existing, "Pass over inputs whose output exists")
      ->excludes("--force");
  command.add_flag("--dry-run", arguments.dry_run,
                   "Tell what would be written, refused and lost, and write nothing");
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

inline Kernel read_kernel_file(const std::string& path) {
  Kernel kernel;
  if (const auto failure = failure_of([&] {
        kernel = parse_kernel_file(
            without_byte_order_mark(as_text(read_input(path, {.file_bytes = 64 * kMiB}))));
      })) {
    fail(ErrorKind::invalid_argument, path, ": ", failure->cause());
  }
  return kernel;
}

inline CLI::App* add_filter(CLI::App& app, ConvertArguments& arguments) {
  CLI::App& command =
      *add_conversion(app, "filter", "Blur pictures, or correlate them with a kernel", arguments);
  Edits& edits = arguments.output.settings.edits;
  CLI::App& filter = *command.add_option_group("Filter")->require_option(1);
  filter.add_option("--gaussian", edits.sigma, "Blur with this sigma, in pixels");
  add_parsed(filter, "--kernel", edits.kernel, parse_kernel, "ROWS",
             "Its weights, as in '0 -1 0; -1 5 -1; 0 -1 0'");
  add_parsed(filter, "--kernel-file", edits.kernel, read_kernel_file, "FILE",
             "A text file of them, with a line for each row");
  add_field(command, edits.filter, "border", "What lies beyond the edges, by default reflect101");
  add_field(command, edits.filter, "border_value", "The samples of a constant border")
      ->needs("--border");
  command.add_flag("--normalize", edits.normalize, "Divide the kernel by its sum");
  add_field(command, edits.filter, "scale", "Multiply the results by this");
  add_field(command, edits.filter, "offset", "And then add this");
  return &command;
}

}  // namespace pixrush::cli
