#include "bench/report/svg.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/report/text.hpp"

namespace pixrush::bench::report {

Drawing::Drawing(double width, double height, std::string_view description)
    : width_(width), height_(height), description_(escaped(description)) {}

void Drawing::text(Point at, std::string_view content, std::string_view style) {
  constexpr double kToBaseline = 4;
  shapes_ += fmt::format("<text x='{:.1f}' y='{:.1f}' class='{}'>{}</text>\n", at.x,
                         at.y + kToBaseline, style, escaped(content));
}

void Drawing::line(Point from, Point to, std::string_view style) {
  shapes_ += fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' class='{}'/>\n",
                         from.x, from.y, to.x, to.y, style);
}

void Drawing::box(Point corner, double width, double height, std::string_view style) {
  shapes_ +=
      fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' class='{}'/>\n",
                  corner.x, corner.y, width, height, style);
}

void Drawing::mark(Point at, size_t series, std::string_view tooltip, double radius) {
  // The outlines are a disc, a square, a triangle and a diamond of about the same area.
  constexpr const char* kOutlines[] = {"M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0", "M-.9-.9H.9V.9H-.9z",
                                       "M0-1.3L1.2 .9H-1.2z", "M0-1.3L1.3 0L0 1.3L-1.3 0z"};
  shapes_ += fmt::format(
      "<path d='{}' transform='translate({:.1f} {:.1f}) scale({})' class='{}'>"
      "<title>{}</title></path>\n",
      kOutlines[series % std::size(kOutlines)], at.x, at.y, radius, series_style(series),
      escaped(tooltip));
}

std::string Drawing::to_svg(std::string_view attributes) const {
  return fmt::format("<svg viewBox='0 0 {:.0f} {:.0f}' role='img' aria-label='{}' {}>\n{}</svg>\n",
                     width_, height_, description_, attributes, shapes_);
}

std::string series_style(size_t series) { return fmt::format("series{}", series % 4); }

std::string_view chart_styles() {
  return R"(
:root { --paper: #fff; --ink: #1f2328; --faint: #59636e; --grid: #d8dee4;
  --blue: #0969da; --orange: #bc4c00; --green: #1a7f5a; --purple: #a63d9b }
@media (prefers-color-scheme: dark) {
  :root { --paper: #0d1117; --ink: #e6edf3; --faint: #9ba5b0; --grid: #30363d;
    --blue: #58a6ff; --orange: #f0a04b; --green: #4cc79a; --purple: #e08ad6 }
}
svg { font: 12px Helvetica, Arial, "Liberation Sans", sans-serif; overflow: visible }
text { color: var(--ink) }
text, rect, path { fill: currentColor }
path { fill-opacity: .85 }
line { stroke: currentColor }
.series0 { color: var(--blue) }
.series1 { color: var(--orange) }
.series2 { color: var(--green) }
.series3 { color: var(--purple) }
.paper { color: var(--paper) }
.grid { color: var(--grid) }
.guide { color: var(--faint); stroke-dasharray: 4 3 }
.pale { opacity: .45 }
.faint { color: var(--faint) }
.strong { font-weight: bold }
.title { font-size: 14px; font-weight: bold }
.middle { text-anchor: middle }
.end { text-anchor: end }
)";
}

std::string to_svg_file(std::string_view title, const std::vector<Drawing>& panels,
                        std::string_view footnote) {
  constexpr double kMargin = 16;
  constexpr double kTop = kMargin + 1.5 * kLineHeight;
  constexpr double kMinShownWidth = 520;  // A lone panel is enlarged.
  std::string placed;
  double width = kMargin;
  double height = kTop;
  for (const Drawing& panel : panels) {
    placed += panel.to_svg(fmt::format("x='{:.0f}' y='{:.0f}' width='{:.0f}' height='{:.0f}'",
                                       width, kTop, panel.width(), panel.height()));
    width += panel.width() + kMargin;
    height = std::max(height, kTop + panel.height() + kLineHeight + kMargin);
  }
  Drawing frame(width, height, title);
  frame.box({0, 0}, width, height, "paper");
  frame.text({kMargin, kMargin + 4}, title, "title");
  frame.text({kMargin, height - kMargin}, shortened(footnote, width - 2 * kMargin), "faint");
  const double scale = std::max(1.0, kMinShownWidth / width);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{:.0f}' height='{:.0f}' "
      "viewBox='0 0 {:.0f} {:.0f}'>\n<style>{}</style>\n{}{}</svg>\n",
      scale * width, scale * height, width, height, chart_styles(), frame.to_svg(), placed);
}

}  // namespace pixrush::bench::report
