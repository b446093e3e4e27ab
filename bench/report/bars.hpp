// Bar charts, in which every bar has its figure beside it.
#pragma once

#include <span>

#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

struct Bar {
  std::string name;
  size_t series = 0;
  double value = 0;  // Without one, there are only the words.
  std::string words;
  double pale_value = 0;  // The part of it that is drawn pale.
};

// Bars on one scale, which starts at 0.
struct BarGroup {
  std::string heading;
  std::vector<Bar> bars{};
  std::string verdict{};  // It stands out, after the heading.
  double full_value = 0;  // The scale ends here, or at the longest bar.
};

Drawing draw_bars(std::span<const BarGroup> groups);

}  // namespace pixrush::bench::report
