// The charts that sum up many cases. The page shows them, and the docs have each as a file.
#pragma once

#include "bench/report/record.hpp"
#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

struct Figure {
  std::string title;
  std::string caption;
  std::vector<Drawing> panels{};  // None if the results lack its cases.
  std::string_view name{};        // Of its file.
};

std::vector<std::string_view> figure_names();
// Those that the results have cases for.
std::vector<Figure> figures_of(const Record& record);

}  // namespace pixrush::bench::report
