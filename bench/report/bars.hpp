// Bar charts, in which every bar has its value written beside it.
#pragma once

#include <span>

#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

struct Bar {
  std::string name;
  size_t series = 0;
  double value = 0;  // If the value is 0, only the label is drawn.
  std::string label;
  double pale_value = 0;  // The part of the value that is drawn pale.
};

// A group of bars on one scale, which starts at 0.
struct BarGroup {
  std::string heading;
  std::vector<Bar> bars{};
  std::string ratio_text{};  // It is drawn in large type after the heading.
  double max_value = 0;      // The scale ends here, unless a bar is longer.
};

Drawing draw_bars(std::span<const BarGroup> groups);

}  // namespace pixrush::bench::report
