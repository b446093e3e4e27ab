// The random changes that a loader makes to each row, and the record of what it drew.
#pragma once

#include <optional>
#include <string_view>

#include "pixrush/adjusting.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush {

/// torchvision's `RandAugment`.
struct RandAugment {
  int operations = 2;  ///< From 0 to 16.
  int magnitude = 9;   ///< From 0 to 30.
};

/// torchvision's `ColorJitter`. A strength s gives a factor from max(0, 1 - s) to 1 + s, or for
/// `hue`, where it is at most 0.5, a shift from -s to s. The steps run in a random order.
struct ColorJitter {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;
  double probability = 1;
};

/// Pillow's `GaussianBlur`, whose radius is sigma. Sigma is at most 12.
struct RandomBlur {
  double probability = 0.5;
  double min_sigma = 0.1;
  double max_sigma = 2;
};

/// torchvision's `RandomSolarize`.
struct RandomSolarize {
  double probability = 0.5;
  double threshold = 128;
};

/// torchvision's `RandomErasing`. The box takes the colour `mean`, and so is zeros in the row.
struct RandomErase {
  double probability = 0.5;
  double min_scale = 0.02;  ///< The scale is the box's share of the row's area.
  double max_scale = 0.33;
  double min_ratio = 0.3;  ///< The ratio is the box's height divided by its width.
  double max_ratio = 3.3;
};

/// These follow the crop, the resize and the flip, in the order of the fields. All but
/// `random_erase` work on 8-bit samples.
struct Augmentation {
  std::optional<RandAugment> rand_augment{};
  bool trivial_augment = false;  ///< torchvision's `TrivialAugmentWide`.
  std::optional<ColorJitter> color_jitter{};
  double random_gray = 0;  ///< The probability that a row becomes grey.
  std::optional<RandomBlur> random_blur{};
  std::optional<RandomSolarize> random_solarize{};
  std::optional<RandomErase> random_erase{};
  /// The filter of shears and rotations, as for `warp`. They uncover the load's `fill`.
  Resampling augment_filter = Resampling::nearest;
  Rounding rounding = Rounding::pillow13_1;
};

/// Up to `equalize`, these are the operations of `RandAugment`, in which `saturation` is `Color`.
enum class AugmentKind {
  shear_x,  ///< The value is the tangent of the angle.
  shear_y,
  translate_x,  ///< The value is in pixels.
  translate_y,
  rotate,      ///< The value is in degrees, anticlockwise.
  brightness,  ///< For the adjustments, the value is as in `AdjustOptions`.
  saturation,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize,
  hue,
  gray,
  blur,  ///< The value is sigma.
};

PIXRUSH_API std::string_view to_string(AugmentKind kind);

/// One change that was made to a row. The value is 0 if the kind has none.
struct AugmentStep {
  AugmentKind kind = AugmentKind::gray;
  double value = 0;
  constexpr bool operator==(const AugmentStep&) const = default;
};

}  // namespace pixrush
