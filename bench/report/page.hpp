// Renders the results as one HTML page, which has no scripts and needs no other file.
#pragma once

#include "bench/report/record.hpp"

namespace pixrush::bench::report {

std::string to_html(const Record& record);

}  // namespace pixrush::bench::report
