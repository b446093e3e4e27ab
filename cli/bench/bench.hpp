// The `bench` command.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/measure/runner.hpp"
#include "cli/io/inputs.hpp"

namespace pixrush::cli {

struct BenchArguments {
  InputArguments inputs;
  bench::Settings settings;
  std::string only;
  size_t files_to_convert = 10'000;
  std::string ram_disk = "/dev/shm";
  std::string from;  // A results file to draw, in place of measuring.
  std::string out;
  std::string report;
  std::string charts;
  std::string commit;
  bool force = false;
  bool json = false;
};

// Runs the standard cases. Only the program `pixrush-bench` has such a function.
using StandardBenchmark = void (*)(const BenchArguments& arguments);

// Without inputs, this calls `standard_benchmark`. If that is null, it passes the command line on
// to `pixrush-bench`.
int benchmark(const BenchArguments& arguments, std::span<const char* const> command_line,
              StandardBenchmark standard_benchmark);

// Keeps the cases whose name contains `only`. Throws `invalid_argument` if there are none, unless
// `may_be_empty` is set.
void select_cases(std::vector<bench::Case>& cases, const std::string& only,
                  bool may_be_empty = false);

}  // namespace pixrush::cli
