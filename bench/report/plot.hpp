// Scatter plots.
#pragma once

#include "bench/report/svg.hpp"

namespace pixrush::bench::report {

// An axis ends at the round values that enclose `min` and `max`. A linear axis starts at 0.
struct Axis {
  enum class Scale { linear, logarithmic };

  std::string title;
  std::string unit;  // The unit follows each tick. It is empty if the title has it.
  Scale scale;
  double min;
  double max;
};

struct DataPoint {
  Point values;
  std::string label;  // The label is drawn beside the point.
  std::string tooltip;
};

struct Series {
  std::string name;  // The name in the legend.
  size_t style;
  std::vector<DataPoint> points{};
};

// A dashed line. Its label, if it has one, is drawn just above its end.
struct GuideLine {
  Point from;
  Point to;
  std::string label;
};

struct Plot {
  std::string heading{};
  Axis x;
  Axis y;
  std::vector<Series> series{};
  std::vector<GuideLine> guides{};  // Guides are clipped to the axes.
  bool joins_points = false;
  double width = kPanelWidth;
};

Drawing draw_plot(const Plot& plot);

}  // namespace pixrush::bench::report
