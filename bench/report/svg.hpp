// SVG drawings, which go into a page or into a file of their own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pixrush::bench::report {

// A phone shows one panel of this width at about full size. A wider screen shows several side by
// side.
constexpr double kPanelWidth = 360;
constexpr double kLineHeight = 17;

struct Point {
  double x;
  double y;
};

// Each `style` is a list of the classes in chart_styles(). All text is escaped here.
class Drawing {
 public:
  // The description is for screen readers.
  Drawing(double width, double height, std::string_view description);

  // `at` is the start of the text, at half the height of its letters.
  void text(Point at, std::string_view content, std::string_view style = "");
  void line(Point from, Point to, std::string_view style);
  void box(Point corner, double width, double height, std::string_view style);
  // Series differ in shape as well as in colour.
  void mark(Point at, size_t series, std::string_view tooltip, double radius = 4);

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return height_; }
  [[nodiscard]] std::string to_svg(std::string_view attributes = "") const;

 private:
  double width_;
  double height_;
  std::string description_;
  std::string shapes_;
};

// Returns the CSS class that gives a series' colour to text, lines and boxes.
std::string series_style(size_t series);

// Returns the CSS for light and dark themes, with the colours as variables.
std::string_view chart_styles();

// Returns an SVG file with the panels side by side. The file has its own background, so that it is
// legible on a page of any colour.
std::string to_svg_file(std::string_view title, const std::vector<Drawing>& panels,
                        std::string_view footnote);

}  // namespace pixrush::bench::report
