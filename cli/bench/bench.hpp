// The `bench` command.
#pragma once

#include <string>
#include "bench/benchmark.hpp"
#include "cli/io/inputs.hpp"

namespace pixrush::cli {

struct BenchArguments {
  InputArguments inputs;
  bench::Settings settings;
  std::string only;
  size_t files_to_convert = 10'000;
  std::string ram_disk = "/dev/shm";
  std::string from;  // Results to draw, in place of measuring.
  std::string out;
  std::string report;
  std::string charts;
  std::string commit;
  bool force = false;
  bool json = false;
};
int benchmark(const BenchArguments& arguments);

}  // namespace pixrush::cli
