// The benchmark's case for the converter. It is here because bench/ does not depend on cli/.
#pragma once

#include "bench/codecs/workload.hpp"
#include "cli/bench/bench.hpp"

namespace pixrush::cli {

constexpr std::string_view kConvertCase = "convert/hd";

// Converts copies of `files` from JPEG to JPEG in the RAM disk, and adds the rows to the results.
// It leaves no files behind.
void measure_conversion(const bench::Files& files, const BenchArguments& arguments,
                        bench::Results& results, const bench::Reporter& reporter);

}  // namespace pixrush::cli
