// The standard benchmark. Only `pixrush-bench` links this folder, and `pixrush` does not.
#pragma once

#include "cli/bench/bench.hpp"

namespace pixrush::cli {

void run_standard_benchmark(const BenchArguments& arguments);

}  // namespace pixrush::cli
