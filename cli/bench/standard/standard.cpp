#include "cli/bench/standard/standard.hpp"

#include <cstdlib>

#include "bench/cases/datasets.hpp"
#include "bench/cases/placement.hpp"
#include "bench/cases/standard.hpp"
#include "cli/bench/outputs.hpp"
#include "cli/bench/standard/convert_case.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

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

}  // namespace

void run_standard_benchmark(const BenchArguments& arguments) {
  const std::filesystem::path folder = standard_sets();
  const bool runs_placement = bench::kPlacementCase.find(arguments.only) != std::string::npos;
  const bool runs_convert = kConvertCase.find(arguments.only) != std::string::npos;
  std::vector<bench::Case> cases = bench::standard_cases(folder);
  select_cases(cases, arguments.only, runs_placement || runs_convert);

  BenchOutputs outputs(arguments);
  const bench::Reporter reporter = outputs.reporter();
  bench::Results results = bench::Runner(arguments.settings, reporter).run(std::move(cases));
  // These two cases run after the runner has freed its context and its memory.
  if (runs_placement) {
    bench::measure_placement(folder, results, reporter);
  }
  if (runs_convert) {
    measure_conversion(bench::read_folder(folder / "hd"), arguments, results, reporter);
  }
  outputs.finish(results);
}

}  // namespace pixrush::cli
