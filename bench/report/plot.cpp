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

std::vector<double> linear_ticks(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / kMaxSteps)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    step = factor * power * kMaxSteps >= most ? factor * power : step;
  }
  std::vector<double> ticks{0};
  while (ticks.back() < most) {
    ticks.push_back(step * static_cast<double>(ticks.size()));
  }
  return ticks;
}

// At 1, 2 and 5 over a short range, and else at powers of ten.
std::vector<double> logarithmic_ticks(double least, double most) {
  const double decades = std::log10(most / least);
  const int stride = std::max(1, static_cast<int>(std::ceil(decades / kMaxSteps)));
  const std::vector<double> factors = decades < 2 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  std::vector<double> ticks;
  for (auto exponent = static_cast<int>(std::floor(std::log10(least)));; exponent += stride) {
    for (const double factor : factors) {
      const double tick = factor * std::pow(10, exponent);
      if (tick <= least) {
        ticks.clear();
      }
      ticks.push_back(tick);
      if (tick >= most && ticks.size() > 1) {
        return ticks;
      }
    }
  }
}

// An axis between two places in the drawing.
struct Ruler {
  Ruler(const Axis& axis, double from, double to)
      : is_linear(axis.scale == Axis::Scale::linear),
        ticks(is_linear ? linear_ticks(axis.most) : logarithmic_ticks(axis.least, axis.most)),
        start(from),
        end(to) {}

  [[nodiscard]] double place(double value) const {
    const double inside = std::clamp(value, ticks.front(), ticks.back());
    const double share =
        is_linear ? inside / ticks.back()
                  : std::log(inside / ticks.front()) / std::log(ticks.back() / ticks.front());
    return std::lerp(start, end, share);
  }

  bool is_linear;
  std::vector<double> ticks;
  double start;
  double end;
};

// Puts each label on that side of its spot where it covers the least.
class Labeller {
 public:
  Labeller(double left, double right) : left_(left), right_(right) {}

  void keep_clear(Spot spot, double radius) { taken_.push_back({spot, radius, radius}); }

  void write(Drawing& drawing, Spot spot, std::string_view label, std::string_view style) {
    constexpr double kHalfHeight = 6;
    constexpr Spot kSides[] = {{1, 0},    {-1, 0},    {0, -1},  {0, 1},
                               {.8, -.8}, {-.8, -.8}, {.8, .8}, {-.8, .8}};
    const double half_width = width_of(label) / 2;
    Area best{};
    double min_cost = HUGE_VAL;
    for (const Spot side : kSides) {
      const Area area{{spot.x + side.x * (half_width + 7), spot.y + side.y * (kHalfHeight + 6)},
                      half_width,
                      kHalfHeight};
      if (const double cost = cost_of(area); cost < min_cost) {
        best = area;
        min_cost = cost;
      }
    }
    taken_.push_back(best);
    drawing.text(best.middle, label, fmt::format("middle {}", style));
  }

 private:
  struct Area {
    Spot middle;
    double half_width;
    double half_height;
  };

  [[nodiscard]] double cost_of(const Area& area) const {
    constexpr double kCostOutside = 100;
    const Spot at = area.middle;
    double cost = kCostOutside *
                  std::max({0.0, left_ - at.x + area.half_width, at.x + area.half_width - right_});
    for (const Area& other : taken_) {
      cost += std::max(0.0, area.half_width + other.half_width - std::abs(at.x - other.middle.x)) *
              std::max(0.0, area.half_height + other.half_height - std::abs(at.y - other.middle.y));
    }
    return cost;
  }

  double left_;
  double right_;
  std::vector<Area> taken_;
};

void draw_legend(Drawing& drawing, const Plot& plot, double y) {
  double x = 5;
  for (const Series& series : plot.series) {
    drawing.mark({x, y}, series.style, series.name);
    drawing.text({x + 9, y}, series.name);
    x += width_of(series.name) + 24;
  }
}

void draw_axes(Drawing& drawing, const Plot& plot, const Ruler& across, const Ruler& up) {
  for (const double tick : across.ticks) {
    const double x = across.place(tick);
    drawing.line({x, up.start}, {x, up.end}, "grid");
    drawing.text({x, up.start + 12}, round_quantity(tick, plot.x.unit), "faint middle");
  }
  for (const double tick : up.ticks) {
    const double y = up.place(tick);
    drawing.line({across.start, y}, {across.end, y}, "grid");
    drawing.text({across.start - 5, y}, round_quantity(tick, plot.y.unit), "faint end");
  }
  const auto title_of = [](const Axis& axis) {
    return axis.title + (axis.scale == Axis::Scale::linear ? "" : " (log scale)");
  };
  drawing.text({0, up.end - kLineHeight}, title_of(plot.y), "faint");
  drawing.text({(across.start + across.end) / 2, up.start + 12 + kLineHeight}, title_of(plot.x),
               "faint middle");
}

}  // namespace

Drawing draw_plot(const Plot& plot) {
  const double legend_y = (plot.heading.empty() ? 0.5 : 1.6) * kLineHeight;
  const double top = legend_y + 2.2 * kLineHeight;
  const Ruler across(plot.x, kPlotLeft, plot.width - 18);
  const Ruler up(plot.y, top + kPlotHeight, top);
  const auto place = [&](Spot values) { return Spot{across.place(values.x), up.place(values.y)}; };

  Drawing drawing(plot.width, up.start + 2.5 * kLineHeight,
                  fmt::format("{} against {}. {}", plot.y.title, plot.x.title, plot.heading));
  if (!plot.heading.empty()) {
    drawing.text({0, kLineHeight / 2}, shortened(plot.heading, plot.width), "strong");
  }
  draw_legend(drawing, plot, legend_y);
  draw_axes(drawing, plot, across, up);

  Labeller labeller(across.start, plot.width);
  const auto draw_line = [&](Spot from, Spot to, std::string_view style) {
    constexpr int kSamples = 16;
    drawing.line(from, to, style);
    for (int i = 0; i <= kSamples; ++i) {
      const double share = 1.0 * i / kSamples;
      labeller.keep_clear({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, 0.5);
    }
  };
  for (const Guide& guide : plot.guides) {
    draw_line(place(guide.from), place(guide.to), "guide");
  }
  for (const Series& series : plot.series) {
    for (size_t i = 1; i < series.dots.size() && plot.joins_dots; ++i) {
      draw_line(place(series.dots[i - 1].values), place(series.dots[i].values),
                series_style(series.style) + " pale");
    }
    for (const Dot& dot : series.dots) {
      drawing.mark(place(dot.values), series.style, dot.tip, dot.label.empty() ? 2.5 : 4);
      labeller.keep_clear(place(dot.values), 5);
    }
  }
  for (const Series& series : plot.series) {
    for (const Dot& dot : series.dots) {
      if (!dot.label.empty()) {
        labeller.write(drawing, place(dot.values), dot.label, series_style(series.style));
      }
    }
  }
  for (const Guide& guide : plot.guides) {
    if (const Spot end = place(guide.to); !guide.label.empty()) {
      labeller.write(drawing, {end.x, end.y - kLineHeight / 2}, guide.label, "faint");
    }
  }
  return drawing;
}

}  // namespace pixrush::bench::report
