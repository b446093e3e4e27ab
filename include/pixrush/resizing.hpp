// The settings of resizing.
#pragma once

#include <string_view>
#include <vector>

#include "pixrush/operators.hpp"

namespace pixrush {

/// How an image is fitted to a box of another aspect ratio. `contain`, `cover` and `pad` are
/// `contain`, `fit` and `pad` of Pillow's ImageOps.
enum class Fit {
  stretch,  ///< The image fills the box, and loses its aspect ratio.
  contain,  ///< The image gets the largest size that fits within the box.
  cover,    ///< The image fills the box, and is cropped about its centre.
  pad,      ///< The image is resized as for `contain`, and centred in the box.
};

/// Pillow's resampling filters.
enum class Resampling { nearest, box, bilinear, bicubic, lanczos };

/// Which axis is resized first. 8-bit samples are rounded between the two passes, so the order can
/// change a result by about one level. Pillow's choice depends on its version.
enum class PassOrder {
  /// Horizontal first, unless the image is over 100 times as tall as wide and loses rows.
  pillow12,
  pillow13,  ///< Vertical first if the image loses over twice as many rows as columns.
};

PIXRUSH_API std::string_view to_string(Fit fit);
PIXRUSH_API std::string_view to_string(Resampling filter);
PIXRUSH_API std::string_view to_string(PassOrder order);

struct ResizeOptions {
  int width = 0;
  int height = 0;
  Fit fit = Fit::stretch;
  Resampling filter = Resampling::bicubic;
  /// If false, a picture that `contain` or `pad` would enlarge keeps its size.
  bool enlarge = true;
  /// The colour that `pad` puts around the picture, in the samples' own range. Give one value for
  /// all colour channels or one for each, and optionally one more for alpha, which is otherwise
  /// opaque. The default is transparent black.
  std::vector<double> fill{};
  PassOrder order = PassOrder::pillow13;
  /// A box for each image, in place of `width` and `height`, which must then be 0.
  std::vector<Size> sizes{};
  /// No crops, one for all images, or one for each. An image is cropped before it is resized.
  std::vector<Crop> crop{};
  /// Whether to mirror the result's left and right: no values, one for all, or one for each.
  std::vector<bool> flip{};
};

}  // namespace pixrush
