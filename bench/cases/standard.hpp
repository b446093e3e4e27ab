// The standard cases, from which the figures in the docs come.
#pragma once

#include <filesystem>

#include "bench/measure/runner.hpp"

namespace pixrush::bench {

// Returns the cases of the codecs and of the groups below. `folder` holds the standard sets.
std::vector<Case> standard_cases(const std::filesystem::path& folder);

std::vector<Case> upload_cases();
std::vector<Case> filter_cases();
std::vector<Case> pyramid_cases();
std::vector<Case> feature_cases(const std::filesystem::path& folder);
std::vector<Case> resize_cases();

}  // namespace pixrush::bench
