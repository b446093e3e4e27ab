// The settings of `warp`.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "pixrush/resizing.hpp"

namespace pixrush {

/// The coefficients a to h of Pillow's `transform`. The result's point (x, y) shows the image's
/// point (a x + b y + c, d x + e y + f) / (g x + h y + 1). The top left pixel covers the square
/// from (0, 0) to (1, 1).
struct WarpMatrix {
  static constexpr WarpMatrix affine(double a, double b, double c, double d, double e, double f) {
    return {{a, b, c, d, e, f, 0, 0}, false};
  }
  static constexpr WarpMatrix perspective(const std::array<double, 8>& coefficients) {
    return {coefficients, true};
  }

  std::array<double, 8> coefficients{1, 0, 0, 0, 1, 0, 0, 0};
  /// If false, g and h must be 0. With `nearest`, Pillow rounds the two kinds differently.
  bool is_perspective = false;
};

struct WarpOptions {
  /// The size of the results. By default each has its image's.
  std::optional<int> width{};
  std::optional<int> height{};
  /// The filter is `nearest`, `bilinear` or `bicubic`. None of them antialiases.
  Resampling filter = Resampling::nearest;
  /// The colour of the points that lie outside the image, as in `ResizeOptions::fill`.
  std::vector<double> fill{};
};

}  // namespace pixrush
