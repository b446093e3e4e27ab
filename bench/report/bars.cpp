#include "bench/report/bars.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

constexpr double kBarLeft = 106;
constexpr double kMaxBarLength = 140;
constexpr double kBarHeight = 11;
constexpr double kGroupGap = 9;

void draw_bar(Drawing& drawing, const Bar& bar, double max_value, double y) {
  drawing.text({0, y}, shortened(bar.name, kBarLeft - 4));
  if (bar.value <= 0) {
    drawing.text({kBarLeft, y}, bar.label, "faint");
    return;
  }
  const double length = std::max(kMaxBarLength * bar.value / max_value, 1.0);
  const double solid = length * (1 - bar.pale_value / bar.value);
  const double top = y - kBarHeight / 2;
  drawing.box({kBarLeft, top}, solid, kBarHeight, series_style(bar.series));
  if (bar.pale_value > 0) {
    drawing.box({kBarLeft + solid, top}, length - solid, kBarHeight,
                series_style(bar.series) + " pale");
  }
  drawing.text({kBarLeft + length + 5, y}, bar.label);
}

}  // namespace

Drawing draw_bars(std::span<const BarGroup> groups) {
  double height = -kGroupGap;
  std::string description;
  for (const BarGroup& group : groups) {
    height += kGroupGap + kLineHeight * static_cast<double>(1 + group.bars.size());
    description += group.heading + ". ";
    for (const Bar& bar : group.bars) {
      description += fmt::format("{}: {}. ", bar.name, bar.label);
    }
  }
  Drawing drawing(kPanelWidth, height, description);
  double y = kLineHeight / 2;
  for (const BarGroup& group : groups) {
    if (group.ratio_text.empty()) {
      drawing.text({0, y}, shortened(group.heading, kPanelWidth), "faint");
    } else {
      drawing.text({0, y}, shortened(group.heading, kPanelWidth - 80), "strong");
      drawing.text({kPanelWidth - 12, y}, group.ratio_text, "title end");
    }
    double max_value = group.max_value;
    for (const Bar& bar : group.bars) {
      max_value = std::max(max_value, bar.value);
    }
    for (const Bar& bar : group.bars) {
      y += kLineHeight;
      draw_bar(drawing, bar, max_value, y);
    }
    y += kLineHeight + kGroupGap;
  }
  return drawing;
}

}  // namespace pixrush::bench::report
