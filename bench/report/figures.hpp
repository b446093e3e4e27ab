// The charts that summarise many cases. They appear on the page, and as separate files in the docs.
#pragma once

#include "bench/report/record.hpp"
#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

struct Figure {
  std::string title;
  std::string caption;
  std::vector<Drawing> panels{};  // There are none if the results lack its cases.
  std::string_view name{};        // The file name, without the extension.
};

std::vector<std::string_view> figure_names();
// Returns the figures for which the results have cases.
std::vector<Figure> figures_of(const Record& record);

}  // namespace pixrush::bench::report
