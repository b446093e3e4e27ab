// The benchmark's case for the converter, which lies above the others.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/bench/bench.hpp"

namespace pixrush::cli {

constexpr std::string_view kConvertCase = "convert/hd";

// Converts copies of `files` from JPEG to JPEG in the RAM disk, and leaves nothing there.
std::vector<bench::Row> measure_conversion(const bench::Files& files,
                                           const BenchArguments& arguments,
                                           const std::function<void(const std::string&)>& say);

}  // namespace pixrush::cli
