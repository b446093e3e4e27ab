// Drawings, and their two homes: a page, and a file of their own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pixrush::bench::report {

// A phone shows one such panel at about its own size, and a wider screen several side by side.
constexpr double kPanelWidth = 360;
constexpr double kLineHeight = 17;

struct Spot {
  double x;
  double y;
};

// Each `style` is a list of the classes in chart_styles(). All text is escaped here.
class Drawing {
 public:
  // The description is for those who cannot see it.
  Drawing(double width, double height, std::string_view description);

  // It starts at `at`, which is halfway up its letters.
  void text(Spot at, std::string_view words, std::string_view style = "");
  void line(Spot from, Spot to, std::string_view style);
  void box(Spot corner, double width, double height, std::string_view style);
  // Series differ in shape as well as in colour.
  void mark(Spot at, size_t series, std::string_view tip, double radius = 4);

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return height_; }
  [[nodiscard]] std::string to_svg(std::string_view attributes = "") const;

 private:
  double width_;
  double height_;
  std::string description_;
  std::string shapes_;
};

// The class that gives a series' colour to text, lines and boxes.
std::string series_style(size_t series);

// CSS for light and dark, with the colours as variables.
std::string_view chart_styles();

// The panels side by side. It has a background of its own, so a page of any colour can show it.
std::string to_svg_file(std::string_view title, const std::vector<Drawing>& panels,
                        std::string_view footnote);

}  // namespace pixrush::bench::report
