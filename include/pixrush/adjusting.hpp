// The settings of `adjust`.
#pragma once

#include <string_view>
#include <vector>

#include "pixrush/export.h"

namespace pixrush {

/// Whose arithmetic the adjustments follow. The two differ by at most one level in each step.
enum class Rounding {
  pillow12,   ///< Pillow up to 13.0, which rounds down.
  pillow13_1  ///< Pillow from 13.1 on, which rounds to the nearest level.
};

PIXRUSH_API std::string_view to_string(Rounding rounding);

/// The steps run in the order of these fields. Each list is empty, which leaves the step out, or
/// has one value for all images or one for each. Alpha is not changed.
struct AdjustOptions {
  /// The factors of Pillow's `ImageEnhance`, of which 1 changes nothing. `saturation` is its
  /// `Color`.
  std::vector<double> brightness{};
  std::vector<double> contrast{};
  std::vector<double> saturation{};
  /// The fraction of a turn from -0.5 to 0.5, as in torchvision's `adjust_hue`. Even 0 rounds the
  /// colours to 8-bit HSV.
  std::vector<double> hue{};
  std::vector<double> sharpness{};  ///< A factor of `ImageEnhance`.
  std::vector<int> posterize{};     ///< The number of top bits to keep, from 0 to 8.
  std::vector<double> solarize{};   ///< The level from which samples are inverted, from 0 to 256.
  /// These three are the functions of Pillow's `ImageOps`.
  std::vector<bool> autocontrast{};
  std::vector<bool> equalize{};
  std::vector<bool> invert{};
  Rounding rounding = Rounding::pillow13_1;
};

}  // namespace pixrush
