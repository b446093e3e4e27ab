// Parses the command line and runs the chosen command. No other unit includes CLI11.
#include "cli/run.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/bench/flags.hpp"
#include "cli/blend/flags.hpp"
#include "cli/common/console.hpp"
#include "cli/convert/flags.hpp"
#include "cli/expect/flags.hpp"
#include "cli/info/flags.hpp"
#include "cli/track/flags.hpp"

namespace pixrush::cli {
namespace {

int parse_and_run(int argc, const char* const* argv, StandardBenchmark standard_benchmark) {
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
                      "Convert images and Motion JPEG to JPEG, PNG, WebP, TIFF, JPEG 2000 or NumPy",
                      convert_arguments),
       [&] { return convert(convert_arguments); }},
      {add_filter(app, convert_arguments), [&] { return convert(convert_arguments); }},
      {add_blend(app, blend_arguments), [&] { return blend(blend_arguments); }},
      {add_track(app, track_arguments), [&] { return track(track_arguments); }},
      {add_info(app, info_arguments), [&] { return info(info_arguments); }},
      {add_expect(app, expect_arguments), [&] { return expect(expect_arguments); }},
      {add_bench(app, bench_arguments),
       [&] { return benchmark(bench_arguments, {argv, argv + argc}, standard_benchmark); }}};
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + "; see --help");
    return kExitUsage;
  }
  return commands.at(app.get_subcommands().front())();
}

}  // namespace

int run(int argc, const char* const* argv, StandardBenchmark standard_benchmark) {
  try {
    const int status = parse_and_run(argc, argv, standard_benchmark);
    flush_output();
    return status;
  } catch (const Error& error) {
    print_error(error.cause());
    return error.kind() == ErrorKind::invalid_argument ? kExitUsage : kExitFailure;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kExitFailure;
  }
}

}  // namespace pixrush::cli
