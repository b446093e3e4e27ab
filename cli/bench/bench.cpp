#include "cli/bench/bench.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "bench/codecs/cases.hpp"
#include "cli/bench/outputs.hpp"
#include "cli/common/console.hpp"
#include "cli/io/frame_reader.hpp"
#include "core/checks.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

// The limit for one batch's pixels. Four batches are in flight, and each thread of a rival holds
// one.
constexpr size_t kMaxBatchBytes = 3072 * kMiB;

// Returns up to one batch of the user's files, spread evenly over them. Files that do not decode
// are reported and left out. The batch size is reduced if the pixels would not fit.
bench::Files sample_files(const InputArguments& arguments, bench::Settings& settings, int& status) {
  const std::vector<Input> inputs = find_inputs(arguments);
  Context context({.device = Device::cpu()});
  bench::Files files;
  size_t pixel_bytes = 0;
  const auto wants_more = [&] {
    return pixel_bytes < kMaxBatchBytes && files.size() < settings.batch_size;
  };
  const size_t failed = sample_inputs(inputs, settings.batch_size, [&](const std::string& path) {
    for_each_picture(path, [&](std::vector<u8> file) {
      pixel_bytes +=
          context.decode(Source::memory(file), {.dtype = DType::uint8}).view().packed_bytes();
      files.push_back(std::move(file));
      return wants_more();
    });
    return wants_more();
  });
  if (failed > 0) {
    status = kExitFailure;
  }
  settings.batch_size =
      std::clamp<size_t>(kMaxBatchBytes * files.size() / pixel_bytes, 1, settings.batch_size);
  return files;
}

int measure_user_files(const BenchArguments& arguments) {
  int status = kExitSuccess;
  bench::Settings settings = arguments.settings;
  std::vector<bench::Case> cases =
      bench::cases_for(sample_files(arguments.inputs, settings, status));
  select_cases(cases, arguments.only);
  BenchOutputs outputs(arguments);
  outputs.finish(bench::Runner(settings, outputs.reporter()).run(std::move(cases)));
  return status;
}

void draw_from_file(const BenchArguments& arguments) {
  if (arguments.report.empty() && arguments.charts.empty()) {
    fail(ErrorKind::invalid_argument, "--from needs --report or --charts");
  }
  bench::report::Record record;
  if (const auto failure =
          failure_of([&] { record = bench::report::parse_record(read_input(arguments.from)); })) {
    fail(failure->kind(), arguments.from, ": ", message_of(*failure));
  }
  BenchOutputs(arguments).draw(record);
}

// Replaces this process with the `pixrush-bench` in the command's folder.
[[noreturn]] void exec_standard_benchmark(std::span<const char* const> command_line) {
  // In a wheel the executable is Python, and only the first argument has the command's path. A
  // native command that was found through PATH has no folder in its first argument.
  const std::filesystem::path name = command_line.front();
  std::error_code error;
  const std::filesystem::path program =
      std::filesystem::canonical(name.has_parent_path() ? name : "/proc/self/exe", error)
          .replace_filename("pixrush-bench");
  if (error || !std::filesystem::exists(program, error)) {
    fail(ErrorKind::invalid_argument,
         "name a folder of your images: the standard benchmark is not part of this installation. "
         "To run it, build pixrush from source with make, set PIXRUSH_DATA, and run "
         "build/pixrush-bench");
  }
  std::vector<const char*> argv(
      std::find(command_line.begin() + 1, command_line.end(), std::string_view("bench")),
      command_line.end());
  argv.at(0) = program.c_str();
  argv.push_back(nullptr);
  execv(program.c_str(), const_cast<char* const*>(argv.data()));
  fail_with_errno("cannot run " + program.string());
}

}  // namespace

void select_cases(std::vector<bench::Case>& cases, const std::string& only, bool may_be_empty) {
  std::erase_if(cases,
                [&](const bench::Case& each) { return each.name.find(only) == std::string::npos; });
  if (cases.empty() && !may_be_empty) {
    fail(ErrorKind::invalid_argument, "no case's name contains '", only, "'");
  }
}

int benchmark(const BenchArguments& arguments, std::span<const char* const> command_line,
              StandardBenchmark standard_benchmark) {
  if (!arguments.from.empty()) {
    draw_from_file(arguments);
    return kExitSuccess;
  }
  check_number("--seconds", arguments.settings.seconds, 0, INFINITY);
  if (!arguments.inputs.empty()) {
    return measure_user_files(arguments);
  }
  if (standard_benchmark == nullptr) {
    exec_standard_benchmark(command_line);
  }
  standard_benchmark(arguments);
  return kExitSuccess;
}

}  // namespace pixrush::cli
