// Points on two axes.
#pragma once

#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

// It ends at the round values that enclose `least` and `most`. A linear one starts at 0.
struct Axis {
  enum class Scale { linear, logarithmic };

  std::string title;
  std::string unit;  // After each tick, unless the title has it.
  Scale scale;
  double least;
  double most;
};

struct Dot {
  Spot values;
  std::string label;  // Beside it.
  std::string tip;
};

struct Series {
  std::string name;  // In the legend.
  size_t style;
  std::vector<Dot> dots{};
};

// A dashed line, with any label just above its end.
struct Guide {
  Spot from;
  Spot to;
  std::string label;
};

struct Plot {
  std::string heading{};
  Axis x;
  Axis y;
  std::vector<Series> series{};
  std::vector<Guide> guides{};  // They are cut off at the axes' ends.
  bool joins_dots = false;
  double width = kPanelWidth;
};

Drawing draw_plot(const Plot& plot);

}  // namespace pixrush::bench::report
