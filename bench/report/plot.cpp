#include "bench/report/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

constexpr double kPlotLeft = 50;
constexpr double kPlotHeight = 230;
constexpr double kMaxSteps = 6;  // More ticks would run into each other.

std::vector<double> linear_ticks(double max) {
  const double power = std::pow(10, std::floor(std::log10(max / kMaxSteps)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    step = factor * power * kMaxSteps >= max ? factor * power : step;
  }
  std::vector<double> ticks{0};
  while (ticks.back() < max) {
    ticks.push_back(step * static_cast<double>(ticks.size()));
  }
  return ticks;
}

// Ticks are at 1, 2 and 5 times a power of ten if the range is short, and otherwise at powers of
// ten.
std::vector<double> logarithmic_ticks(double min, double max) {
  const double decades = std::log10(max / min);
  const int stride = std::max(1, static_cast<int>(std::ceil(decades / kMaxSteps)));
  const std::vector<double> factors = decades < 2 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  std::vector<double> ticks;
  for (auto exponent = static_cast<int>(std::floor(std::log10(min)));; exponent += stride) {
    for (const double factor : factors) {
      const double tick = factor * std::pow(10, exponent);
      if (tick <= min) {
        ticks.clear();
      }
      ticks.push_back(tick);
      if (tick >= max && ticks.size() > 1) {
        return ticks;
      }
    }
  }
}

// Maps the values of an axis to coordinates in the drawing.
struct AxisScale {
  AxisScale(const Axis& axis, double from, double to)
      : is_linear(axis.scale == Axis::Scale::linear),
        ticks(is_linear ? linear_ticks(axis.max) : logarithmic_ticks(axis.min, axis.max)),
        start(from),
        end(to) {}

  [[nodiscard]] double position(double value) const {
    const double inside = std::clamp(value, ticks.front(), ticks.back());
    const double fraction =
        is_linear ? inside / ticks.back()
                  : std::log(inside / ticks.front()) / std::log(ticks.back() / ticks.front());
    return std::lerp(start, end, fraction);
  }

  bool is_linear;
  std::vector<double> ticks;
  double start;
  double end;
};

// Puts each label on the side of its point where it overlaps the least.
class LabelPlacer {
 public:
  LabelPlacer(double left, double right) : left_(left), right_(right) {}

  void reserve(Point point, double radius) { occupied_.push_back({point, radius, radius}); }

  void write(Drawing& drawing, Point point, std::string_view label, std::string_view style) {
    constexpr double kHalfHeight = 6;
    constexpr Point kSides[] = {{1, 0},    {-1, 0},    {0, -1},  {0, 1},
                                {.8, -.8}, {-.8, -.8}, {.8, .8}, {-.8, .8}};
    const double half_width = width_of(label) / 2;
    Box best{};
    double min_cost = HUGE_VAL;
    for (const Point side : kSides) {
      const Box area{{point.x + side.x * (half_width + 7), point.y + side.y * (kHalfHeight + 6)},
                     half_width,
                     kHalfHeight};
      if (const double cost = cost_of(area); cost < min_cost) {
        best = area;
        min_cost = cost;
      }
    }
    occupied_.push_back(best);
    drawing.text(best.center, label, fmt::format("middle {}", style));
  }

 private:
  struct Box {
    Point center;
    double half_width;
    double half_height;
  };

  [[nodiscard]] double cost_of(const Box& area) const {
    constexpr double kCostOutside = 100;
    const Point at = area.center;
    double cost = kCostOutside *
                  std::max({0.0, left_ - at.x + area.half_width, at.x + area.half_width - right_});
    for (const Box& other : occupied_) {
      cost += std::max(0.0, area.half_width + other.half_width - std::abs(at.x - other.center.x)) *
              std::max(0.0, area.half_height + other.half_height - std::abs(at.y - other.center.y));
    }
    return cost;
  }

  double left_;
  double right_;
  std::vector<Box> occupied_;
};

void draw_legend(Drawing& drawing, const Plot& plot, double y) {
  double x = 5;
  for (const Series& series : plot.series) {
    drawing.mark({x, y}, series.style, series.name);
    drawing.text({x + 9, y}, series.name);
    x += width_of(series.name) + 24;
  }
}

void draw_axes(Drawing& drawing, const Plot& plot, const AxisScale& x_scale,
               const AxisScale& y_scale) {
  for (const double tick : x_scale.ticks) {
    const double x = x_scale.position(tick);
    drawing.line({x, y_scale.start}, {x, y_scale.end}, "grid");
    drawing.text({x, y_scale.start + 12}, round_quantity(tick, plot.x.unit), "faint middle");
  }
  for (const double tick : y_scale.ticks) {
    const double y = y_scale.position(tick);
    drawing.line({x_scale.start, y}, {x_scale.end, y}, "grid");
    drawing.text({x_scale.start - 5, y}, round_quantity(tick, plot.y.unit), "faint end");
  }
  const auto title_of = [](const Axis& axis) {
    return axis.title + (axis.scale == Axis::Scale::linear ? "" : " (log scale)");
  };
  drawing.text({0, y_scale.end - kLineHeight}, title_of(plot.y), "faint");
  drawing.text({(x_scale.start + x_scale.end) / 2, y_scale.start + 12 + kLineHeight},
               title_of(plot.x), "faint middle");
}

}  // namespace

Drawing draw_plot(const Plot& plot) {
  const double legend_y = (plot.heading.empty() ? 0.5 : 1.6) * kLineHeight;
  const double top = legend_y + 2.2 * kLineHeight;
  const AxisScale x_scale(plot.x, kPlotLeft, plot.width - 18);
  const AxisScale y_scale(plot.y, top + kPlotHeight, top);
  const auto position = [&](Point values) {
    return Point{x_scale.position(values.x), y_scale.position(values.y)};
  };

  Drawing drawing(plot.width, y_scale.start + 2.5 * kLineHeight,
                  fmt::format("{} against {}. {}", plot.y.title, plot.x.title, plot.heading));
  if (!plot.heading.empty()) {
    drawing.text({0, kLineHeight / 2}, shortened(plot.heading, plot.width), "strong");
  }
  draw_legend(drawing, plot, legend_y);
  draw_axes(drawing, plot, x_scale, y_scale);

  LabelPlacer label_placer(x_scale.start, plot.width);
  const auto draw_line = [&](Point from, Point to, std::string_view style) {
    constexpr int kSamples = 16;
    drawing.line(from, to, style);
    for (int i = 0; i <= kSamples; ++i) {
      const double fraction = 1.0 * i / kSamples;
      label_placer.reserve({std::lerp(from.x, to.x, fraction), std::lerp(from.y, to.y, fraction)},
                           0.5);
    }
  };
  for (const GuideLine& guide : plot.guides) {
    draw_line(position(guide.from), position(guide.to), "guide");
  }
  for (const Series& series : plot.series) {
    for (size_t i = 1; i < series.points.size() && plot.joins_points; ++i) {
      draw_line(position(series.points[i - 1].values), position(series.points[i].values),
                series_style(series.style) + " pale");
    }
    for (const DataPoint& point : series.points) {
      drawing.mark(position(point.values), series.style, point.tooltip,
                   point.label.empty() ? 2.5 : 4);
      label_placer.reserve(position(point.values), 5);
    }
  }
  for (const Series& series : plot.series) {
    for (const DataPoint& point : series.points) {
      if (!point.label.empty()) {
        label_placer.write(drawing, position(point.values), point.label,
                           series_style(series.style));
      }
    }
  }
  for (const GuideLine& guide : plot.guides) {
    if (const Point end = position(guide.to); !guide.label.empty()) {
      label_placer.write(drawing, {end.x, end.y - kLineHeight / 2}, guide.label, "faint");
    }
  }
  return drawing;
}

}  // namespace pixrush::bench::report
