// The command line's grammar.
#include "cli/run.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/input_file.hpp"
#include "cli/kernel_text.hpp"
#include "cli/text.hpp"
#include "core/fail.hpp"
#include "ops/blend/pass.hpp"

namespace pixrush::cli {
namespace {

// An option whose values are the names that to_string() gives.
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

void add_inputs(CLI::App& command, InputArguments& inputs) {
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

// An option whose text parse() reads.
template <class Value, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, Value& value, Parse parse,
                        const std::string& form, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&value, parse](const std::string& text) { value = parse(text); }, help)
      ->type_name(form);
}

void add_jpeg_options(CLI::App& command, OutputArguments& output) {
  using enum Subsampling;
  EncodeOptions& jpeg = output.wishes.jpeg;
  CLI::App* group = command.add_option_group("JPEG");
  group->add_option("--quality", jpeg.quality, "The quality")
      ->check(CLI::Range(1, 100))
      ->default_str(std::to_string(kConversionQuality))
      ->each([&output](const std::string& /*text*/) { output.wishes.names_quality = true; });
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

// What each command that writes pictures has.
void add_output_options(CLI::App& command, OutputArguments& output, const std::string& usual,
                        std::initializer_list<FileFormat> formats = {
                            FileFormat::jpeg, FileFormat::png, FileFormat::npy}) {
  add_choice(command, "--to", output.to, formats, "The format, by default " + usual);
  add_jpeg_options(command, output);
  add_choice(command, "--effort", output.wishes.effort, {Effort::fast, Effort::small},
             "How hard PNG is compressed: fast (the default), or small, on the CPU");
  add_choice(command, "--dtype", output.wishes.dtype, {DType::uint8, DType::uint16},
             "For files of more than 8 bits: uint8 keeps the top 8, and uint16 all. By default all "
             "that the format holds");
  add_choice(command, "--engine", output.wishes.engine,
             {Engine::automatic, Engine::cpu, Engine::cuda, Engine::hardware},
             "Who does the work. hardware only decodes, and is not exact");
  add_parsed(command, "--device", output.wishes.named_device, Device::parse, "DEVICE",
             "cpu, cuda or cuda:N. By default the first GPU, if there is one and it pays");
  command.add_option("--max-pixels", output.wishes.limits.pixels, "Refuse a larger picture")
      ->check(CLI::Range(1.0, 1e12))
      ->capture_default_str();
  command
      .add_option("--max-cpu-seconds", output.wishes.limits.cpu_seconds,
                  "For one arithmetic JPEG, or another file whose size does not bound its work")
      ->capture_default_str();
  command.add_flag("--force", output.force, "Overwrite outputs that exist");
}

void add_resize_options(CLI::App& command, Edits& edits) {
  using enum Resampling;
  CLI::App* group = command.add_option_group("Resizing");
  CLI::Option* size =
      add_parsed(*group, "--resize", edits.box, parse_size, "WxH",
                 "Shrink pictures to fit inside this box, of which one side may be left out");
  add_choice(*group, "--fit", edits.fit, {Fit::contain, Fit::cover, Fit::pad, Fit::stretch},
             "How they meet the box, for which they are then enlarged too")
      ->needs(size);
  add_choice(*group, "--filter", edits.resampling, {nearest, box, bilinear, bicubic, lanczos},
             "Pillow's filter, by default bicubic")
      ->needs(size);
}

CLI::App* add_conversion(CLI::App& app, const std::string& name, const std::string& help,
                         ConvertArguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  Wishes& wishes = arguments.output.wishes;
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
                     "from the output file's extension. same keeps each input's",
                     {FileFormat::jpeg, FileFormat::png, FileFormat::npy, FileFormat::same});
  add_choice(command, "--mode", wishes.mode,
             {Mode::native, Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::luma, Mode::ycbcr,
              Mode::nv12},
             "The channels or planes, by default the file's own channels");
  add_choice(command, "--colorspace", wishes.colorspace,
             {ColorSpace::automatic, ColorSpace::gray, ColorSpace::ycbcr, ColorSpace::rgb,
              ColorSpace::cmyk, ColorSpace::ycck},
             "What the components of a JPEG hold, in place of the guess");
  add_resize_options(command, wishes.edits);
  add_parsed(command, "--background", wishes.background, parse_color, "COLOR",
             "What shows through alpha that must go, and what pads: white (the default), black, "
             "gray, #RRGGBB or R,G,B");
  CLI::Option* keep = add_choice(command, "--keep", wishes.keep, {Keep::all, Keep::icc, Keep::none},
                                 "Which metadata stays. By default all does, but a resized or "
                                 "filtered copy loses positions, serial numbers and maker notes");
  command
      .add_flag_callback(
          "--strip", [&wishes] { wishes.keep = Keep::icc_unless_srgb; },
          "Leave out all metadata except a colour profile that is not sRGB")
      ->excludes(keep);
  command.add_flag(
      "--allow-loss", wishes.allow_loss,
      "Convert a file in place even if that loses frames, a video, exact samples or other data");
  command.add_flag("--no-orient", wishes.no_orient, "Ignore the orientation in EXIF and XMP");
  command.add_flag("--partial", wishes.partial,
                   "Convert what can be read of a damaged file, with a warning");
  command
      .add_flag("--skip-existing", arguments.skip_existing, "Pass over inputs whose output exists")
      ->excludes("--force");
  command.add_flag("--dry-run", arguments.dry_run,
                   "Tell what would be written, refused and lost, and write nothing");
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

Kernel read_kernel_file(const std::string& path) {
  Kernel kernel;
  if (const auto failure = failure_of([&] {
        kernel = parse_kernel_file(
            without_byte_order_mark(as_text(read_input(path, {.file_bytes = 64 * kMiB}))));
      })) {
    fail(ErrorKind::invalid_argument, path, ": ", failure->cause());
  }
  return kernel;
}

CLI::App* add_filter(CLI::App& app, ConvertArguments& arguments) {
  using enum Border;
  CLI::App& command =
      *add_conversion(app, "filter", "Blur pictures, or correlate them with a kernel", arguments);
  Edits& edits = arguments.output.wishes.edits;
  CLI::App& filter = *command.add_option_group("Filter")->require_option(1);
  filter.add_option("--gaussian", edits.sigma, "Blur with this sigma, in pixels");
  add_parsed(filter, "--kernel", edits.kernel, parse_kernel, "ROWS",
             "Its weights, as in '0 -1 0; -1 5 -1; 0 -1 0'");
  add_parsed(filter, "--kernel-file", edits.kernel, read_kernel_file, "FILE",
             "A text file of them, with a line for each row");
  add_choice(command, "--border", edits.filter.border,
             {reflect101, replicate, reflect, wrap, constant},
             "What lies beyond the edges, by default reflect101");
  command
      .add_option("--border-value", edits.filter.border_value, "The samples of a constant border")
      ->needs("--border");
  command.add_flag("--normalize", edits.normalize, "Divide the kernel by its sum");
  command.add_option("--scale", edits.filter.scale, "Multiply the results by this");
  command.add_option("--offset", edits.filter.offset, "And then add this");
  return &command;
}

CLI::App* add_blend(CLI::App& app, BlendArguments& arguments) {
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
  add_parsed(command, "--canvas", options.canvas, parse_whole_size, "WxH",
             "The result's size, by default enough for all pictures");
  command.add_option("--bands", options.bands, "How often the canvas is halved")
      ->check(CLI::Range(0, ops::blend::kMaxBands))
      ->capture_default_str();
  add_choice(command, "--coverage", options.coverage,
             {Coverage::automatic, Coverage::mask, Coverage::full},
             "Which pixels without weight are picture: by default all but a warp's black and "
             "fringe, or none, or all");
  add_output_options(command, arguments.output, "from the output's extension");
  command.add_flag("--json", arguments.json, "Print the outcome as a line of JSON");
  return &command;
}

CLI::App* add_track(CLI::App& app, TrackArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "track", "Follow corners through frames, or Motion JPEG (- is standard input)");
  add_inputs(command, arguments.inputs);
  command.add_option("-o,--out", arguments.csv, "The CSV file, by default standard output");
  CLI::Option* draw = command.add_option("--draw", arguments.drawing.path,
                                         "A folder for the frames, with the tracks drawn on them");
  command.add_option("--trail", arguments.trail, "For how many frames a track is drawn")
      ->capture_default_str()
      ->needs(draw);
  const auto add_setting = [&](const char* name, auto& value, const char* help) {
    command.add_option(name, value, help)->capture_default_str();
  };
  TrackerOptions& options = arguments.options;
  add_setting("--max-corners", options.corners.max_corners, "The most that are followed at a time");
  add_setting("--corner-quality", options.corners.quality,
              "A new point's least score, as a share of the best");
  add_setting("--min-distance", options.corners.min_distance,
              "From a new point to any other, in pixels");
  add_setting("--window", options.flow.window, "The side of the patch that is followed, in pixels");
  add_setting("--levels", options.flow.levels, "Of the pyramid. More follow faster motion");
  add_setting("--max-residual", options.max_residual,
              "A patch that changes by more, in levels on average, is lost");
  add_output_options(command, arguments.drawing, "JPEG");
  return &command;
}

CLI::App* add_info(CLI::App& app, InfoArguments& arguments) {
  CLI::App& command = *app.add_subcommand("info", "Describe files from their headers");
  add_inputs(command, arguments.inputs);
  command.add_flag("--json", arguments.json, "Print a line of JSON for each input");
  return &command;
}

CLI::App* add_expect(CLI::App& app, ExpectArguments& arguments) {
  using enum MemoryKind;
  CLI::App& command = *app.add_subcommand(
      "expect", "Tell what work on your files, or on images of a size, should cost");
  Job& job = arguments.job;
  add_inputs(command, arguments.inputs);
  add_parsed(command, "--operation", arguments.steps, parse_steps, "STEPS",
             "A call's name, by default decode, or a chain such as "
             "decode:progressive,resize:640x360,gaussian_blur:5,track:1000,encode:png");
  CLI::Option* size = add_parsed(command, "--size", job.size, parse_whole_size, "WxH",
                                 "Of each image, in place of files")
                          ->excludes("INPUT", "--files-from");
  command.add_option("--channels", job.channels, "Of such an image")
      ->check(CLI::Range(1, 4))
      ->capture_default_str()
      ->needs(size);
  add_choice(command, "--dtype", arguments.dtype,
             {DType::uint8, DType::uint16, DType::int16, DType::float16, DType::float32},
             "Of such an image, by default uint8, or of a load's tensor, by default float32");
  command.add_option("--count", job.count, "The images in a call, by default one or all files")
      ->check(CLI::Range(1.0, 1e12));
  command
      .add_option("--quality", job.quality,
                  "Of JPEG: by default 75 if it is written, and 90 if described")
      ->check(CLI::Range(1, 100));
  add_choice(command, "--memory", job.memory, {pageable, pinned, device},
             "Where the input is. By default files are read, and pixels are on the GPU");
  add_parsed(command, "--device", arguments.device, Device::parse, "DEVICE",
             "Where the result must go: cpu, cuda or cuda:N");
  command.add_flag("!--inexact", job.exact, "Let auto use the hardware engine");
  command.add_flag("--overlapped", job.overlapped,
                   "For a stream of such calls, and not for one that is waited for");
  CLI::Option* measured =
      add_parsed(command, "--measured", arguments.measured_seconds, parse_seconds, "TIME",
                 "Judge a time that you measured, as in 26ms");
  add_choice(command, "--engine", arguments.engine,
             {Engine::automatic, Engine::cpu, Engine::cuda, Engine::hardware},
             "The one that was measured")
      ->needs(measured);
  command
      .add_option("--fps", arguments.frames_per_second,
                  "Show each step's share of a frame at this rate")
      ->excludes(measured);
  command.add_flag("--calibrate", arguments.calibrate,
                   "First time this machine for a few seconds, and keep the result");
  command.add_flag("--json", arguments.json, "Print it all as a line of JSON");
  return &command;
}

CLI::App* add_bench(CLI::App& app, BenchArguments& arguments) {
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

int parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Exact image codecs and operators on the GPU.", "pixrush");
  app.set_version_flag("--version", "pixrush " + std::string(version()));
  app.require_subcommand(1);
  ConvertArguments convert_arguments;
  BlendArguments blend_arguments;
  TrackArguments track_arguments;
  InfoArguments info_arguments;
  ExpectArguments expect_arguments;
  BenchArguments bench_arguments;
  const std::map<const CLI::App*, std::function<int()>> commands = {
      {add_conversion(app, "convert",
                      "Convert JPEG, Motion JPEG and PNG files to PNG, JPEG or NumPy arrays",
                      convert_arguments),
       [&] { return convert(convert_arguments); }},
      {add_filter(app, convert_arguments), [&] { return convert(convert_arguments); }},
      {add_blend(app, blend_arguments), [&] { return blend(blend_arguments); }},
      {add_track(app, track_arguments), [&] { return track(track_arguments); }},
      {add_info(app, info_arguments), [&] { return info(info_arguments); }},
      {add_expect(app, expect_arguments), [&] { return expect(expect_arguments); }},
      {add_bench(app, bench_arguments), [&] { return benchmark(bench_arguments); }}};
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    complain(std::string(error.what()) + "; see --help");
    return kWrongCall;
  }
  return commands.at(app.get_subcommands().front())();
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
