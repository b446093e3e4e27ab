#include "cli/bench/outputs.hpp"

#include <iostream>

#include "bench/report/figures.hpp"
#include "bench/report/page.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_file.hpp"
#include "cli/common/signals.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

std::filesystem::path chart_path(const BenchArguments& arguments, std::string_view name) {
  return std::filesystem::path(arguments.charts) / concat(name, ".svg");
}

}  // namespace

BenchOutputs::BenchOutputs(const BenchArguments& arguments)
    : arguments_(&arguments), writer_(arguments.force) {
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
    writer_.check(path);
  }
  for (const std::filesystem::path& path : paths) {
    const TempFile probe({path}, false);
  }
}

bench::Reporter BenchOutputs::reporter() {
  const bool needs_standard_output = arguments_->json || arguments_->out == kStandardStream ||
                                     arguments_->report == kStandardStream;
  std::ostream& stream = needs_standard_output ? std::cerr : std::cout;
  return {.log = [&stream](const std::string& line) { stream << line << '\n'
                                                             << std::flush; },
          .save =
              [this](const bench::Results& results) {
                unfinished_ = true;
                save(results);
              }};
}

void BenchOutputs::finish(const bench::Results& results) {
  print_gpu_problem(find_gpus().problem);
  unfinished_ = false;
  save(results);
}

void BenchOutputs::save(bench::Results results) {
  results.commit = arguments_->commit;
  results.unfinished = unfinished_;
  const std::string json = bench::to_json(results);
  if (arguments_->json && !unfinished_) {
    std::cout << json;
  }
  if (!arguments_->out.empty()) {
    write(arguments_->out, json);
  }
  if (!arguments_->report.empty() || !arguments_->charts.empty()) {
    draw(bench::report::parse_record(as_bytes(json)));
  }
}

void BenchOutputs::draw(const bench::report::Record& record) {
  if (!arguments_->report.empty()) {
    write(arguments_->report, bench::report::to_html(record));
  }
  if (arguments_->charts.empty()) {
    return;
  }
  const std::vector<bench::report::Figure> figures = bench::report::figures_of(record);
  for (const bench::report::Figure& figure : figures) {
    write(chart_path(*arguments_, figure.name),
          bench::report::to_svg_file(figure.title, figure.panels, record.gpu));
  }
  if (figures.empty() && !unfinished_) {
    print_error("the results have no rival, experiment or placement, so there is no chart");
  }
}

void BenchOutputs::write(const std::filesystem::path& path, const std::string& content) {
  if (path == kStandardStream) {
    if (!unfinished_) {
      writer_.write({path}, as_bytes(content));
    }
    return;
  }
  // Signals wait until the file is in place, so that they leave no temporary file behind.
  defer_signals([&] {
    if (written_.insert(path).second) {
      writer_.write({path}, as_bytes(content));
    } else {  // A file that this run has written is replaced even without --force.
      OutputWriter(/*overwrite=*/true).write({path}, as_bytes(content));
    }
  });
}

}  // namespace pixrush::cli
