// The settings of convolutions and comparisons.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// What lies left of a row a b c d, and likewise on the other sides.
enum class Border {
  reflect101,  ///< d c b | a b c d
  replicate,   ///< a a a | a b c d
  reflect,     ///< c b a | a b c d
  wrap,        ///< b c d | a b c d
  constant,    ///< The options' `border_value`.
};

/// How `float16` images are summed.
enum class Precision { accurate, fast };

/// The distance between two images: of all samples' differences, the sum of the absolute values,
/// the sum of the squares, or the largest.
enum class Metric { absolute, squared, largest };

PIXRUSH_API std::string_view to_string(Border border);
PIXRUSH_API std::string_view to_string(Precision precision);
PIXRUSH_API std::string_view to_string(Metric metric);

/// It is not flipped, and its anchor is at half its size, rounded down.
struct Kernel {
  int width = 0;
  int height = 0;
  std::vector<float> weights{};  ///< Row by row.
};

struct SeparableKernel {
  std::vector<float> across{};
  std::vector<float> down{};
};

/// A size of 0 follows from the sigma, and a sigma of 0 from the size, as in OpenCV.
struct Gaussian {
  double sigma = 0;
  int size = 0;                        ///< Odd.
  std::optional<double> sigma_down{};  ///< By default the same as across.
  std::optional<int> size_down{};
};

struct FilterOptions {
  Border border = Border::reflect101;
  float border_value = 0;
  /// Of the result, and by default the image's. Integers round to even, and saturate.
  std::optional<DType> dtype{};
  /// The result is `scale` times the sum, plus `offset`.
  float scale = 1;
  float offset = 0;
  Precision precision = Precision::accurate;
};

struct CompareOptions {
  Metric metric = Metric::absolute;
};

}  // namespace pixrush
