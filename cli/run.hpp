#pragma once

namespace pixrush::cli {

struct BenchArguments;

// Runs the command line, for both the program and the Python package. Returns the exit status. Only
// `pixrush-bench` passes a `standard_benchmark`.
int run(int argc, const char* const* argv,
        void (*standard_benchmark)(const BenchArguments&) = nullptr);

}  // namespace pixrush::cli
