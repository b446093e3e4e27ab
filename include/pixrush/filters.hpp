// The settings of convolutions and comparisons.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// How an image is extended past its edges. The examples show what lies left of a row a b c d.
enum class Border {
  reflect101,  ///< d c b | a b c d
  replicate,   ///< a a a | a b c d
  reflect,     ///< c b a | a b c d
  wrap,        ///< b c d | a b c d
  constant,    ///< The options' `border_value`.
};

/// How `float16` images are summed. `fast` lets the GPU round the weights to `float16`.
enum class Precision { accurate, fast };

/// The distance between two images: the sum of the samples' absolute differences, the sum of their
/// squared differences, or the largest absolute difference.
enum class Metric { absolute, squared, largest };

PIXRUSH_API std::string_view to_string(Border border);
PIXRUSH_API std::string_view to_string(Precision precision);
PIXRUSH_API std::string_view to_string(Metric metric);

/// A kernel is not flipped, and its anchor is at half its size, rounded down.
struct Kernel {
  int width = 0;
  int height = 0;
  std::vector<float> weights{};  ///< The weights, row by row.
};

struct SeparableKernel {
  std::vector<float> across{};  ///< The horizontal weights.
  std::vector<float> down{};    ///< The vertical weights.
};

/// A size of 0 is derived from the sigma, and a sigma of 0 from the size, as in OpenCV.
struct Gaussian {
  double sigma = 0;
  int size = 0;                        ///< The number of weights, which is odd.
  std::optional<double> sigma_down{};  ///< The vertical sigma. The default is `sigma`.
  std::optional<int> size_down{};      ///< The vertical size. The default is `size`.
};

struct FilterOptions {
  Border border = Border::reflect101;
  float border_value = 0;
  /// The result's sample type, by default the image's. Integers round ties to even, and saturate.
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
