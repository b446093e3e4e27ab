#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <set>

#include "bench/placement.hpp"
#include "bench/report/figures.hpp"
#include "bench/report/page.hpp"
#include "bench/sets.hpp"
#include "cli/bench/bench.hpp"
#include "cli/bench_convert.hpp"
#include "cli/common/console.hpp"
#include "cli/common/output_file.hpp"
#include "cli/io/frame_reader.hpp"
#include "core/checks.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

// Four batches of this size are in flight, and each rival thread has one.
constexpr size_t kMaxBatchBytes = 3072 * kMiB;

// A batch's worth of the user's files, spread evenly over them. Those that do not decode are
// reported and left out, and the batch shrinks if its pixels would not fit.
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

std::filesystem::path standard_sets() {
  const char* data = secure_getenv("PIXRUSH_DATA");
  std::filesystem::path folder =
      std::filesystem::path(data != nullptr ? data : "../shared") / "bench";
  if (!std::filesystem::is_directory(folder)) {
    fail(ErrorKind::invalid_argument,
         "name a folder of your images, or set PIXRUSH_DATA: the standard sets are not in ",
         folder.string());
  }
  return folder;
}

std::filesystem::path chart_path(const BenchArguments& arguments, std::string_view name) {
  return std::filesystem::path(arguments.charts) / concat(name, ".svg");
}

// Throws unless every output can be written, so that no run is measured in vain.
void check_outputs(const BenchArguments& arguments, const OutputWriter& writer) {
  std::vector<std::filesystem::path> paths{arguments.out, arguments.report};
  std::erase(paths, std::filesystem::path());
  if (!arguments.charts.empty()) {
    for (const std::string_view name : bench::report::figure_names()) {
      paths.push_back(chart_path(arguments, name));
    }
  }
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    protect_input(arguments.from, path);
    if (!seen.insert(weakly_canonical(absolute(path))).second) {
      fail(ErrorKind::invalid_argument, path.string(), " is named for two outputs");
    }
    if (!path.has_filename()) {
      fail(ErrorKind::invalid_argument, path.string(), " names a folder, and not a file");
    }
    writer.check(path);
  }
  for (const std::filesystem::path& path : paths) {
    const TempFile trial({path}, false);
  }
}

void draw(const bench::report::Record& record, const BenchArguments& arguments,
          OutputWriter& writer) {
  if (!arguments.report.empty()) {
    writer.write({arguments.report}, as_bytes(bench::report::to_html(record)));
  }
  if (arguments.charts.empty()) {
    return;
  }
  const std::vector<bench::report::Figure> figures = bench::report::figures_of(record);
  for (const bench::report::Figure& figure : figures) {
    writer.write({chart_path(arguments, figure.name)},
                 as_bytes(bench::report::to_svg_file(figure.title, figure.panels, record.gpu)));
  }
  if (figures.empty()) {
    print_error("the results have no rival, experiment or placement, so there is no chart");
  }
}

void draw_from_file(const BenchArguments& arguments, OutputWriter& writer) {
  if (arguments.report.empty() && arguments.charts.empty()) {
    fail(ErrorKind::invalid_argument, "--from needs --report or --charts");
  }
  bench::report::Record record;
  if (const auto failure =
          failure_of([&] { record = bench::report::parse_record(read_input(arguments.from)); })) {
    fail(failure->kind(), arguments.from, ": ", message_of(*failure));
  }
  check_outputs(arguments, writer);
  draw(record, arguments, writer);
}

}  // namespace

int benchmark(const BenchArguments& arguments) {
  OutputWriter writer(arguments.force);
  if (!arguments.from.empty()) {
    draw_from_file(arguments, writer);
    return kExitSuccess;
  }
  int status = kExitSuccess;
  bench::Settings settings = arguments.settings;
  check_number("--seconds", settings.seconds, 0, INFINITY);
  std::vector<bench::Case> cases =
      arguments.inputs.empty() ? bench::standard_cases(standard_sets())
                               : bench::cases_for(sample_files(arguments.inputs, settings, status));
  std::erase_if(cases, [&](const bench::Case& test) {
    return test.name.find(arguments.only) == std::string::npos;
  });
  const auto runs = [&](std::string_view name) {
    return arguments.inputs.empty() && name.find(arguments.only) != std::string::npos;
  };
  if (cases.empty() && !runs(kConvertCase) && !runs(bench::kPlacementCase)) {
    fail(ErrorKind::invalid_argument, "no case's name contains '", arguments.only, "'");
  }
  check_outputs(arguments, writer);

  const bool needs_standard_output =
      arguments.json || arguments.out == kStandardStream || arguments.report == kStandardStream;
  const auto say = [&](const std::string& line) {
    (needs_standard_output ? std::cerr : std::cout) << line << '\n' << std::flush;
  };
  bench::Results results = bench::run(cases, settings, say);
  if (runs(bench::kPlacementCase)) {
    bench::measure_placement(standard_sets(), results, say);
  }
  if (runs(kConvertCase)) {
    std::ranges::move(
        measure_conversion(bench::read_folder(standard_sets() / "hd"), arguments, say),
        std::back_inserter(results.rows));
  }
  print_gpu_problem(find_gpus().problem);
  results.commit = arguments.commit;
  const std::string json = bench::to_json(results);
  if (arguments.json) {
    std::cout << json;
  }
  if (!arguments.out.empty()) {
    writer.write({arguments.out}, as_bytes(json));
  }
  if (!arguments.report.empty() || !arguments.charts.empty()) {
    draw(bench::report::parse_record(as_bytes(json)), arguments, writer);
  }
  return status;
}

}  // namespace pixrush::cli
