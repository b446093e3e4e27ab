// The settings of resizing.
#pragma once

#include <string_view>
#include <vector>

#include "pixrush/export.h"

namespace pixrush {

/// How a picture meets a box of another shape. The last three are `contain`, `fit` and `pad` of
/// Pillow's ImageOps.
enum class Fit {
  stretch,  ///< It fills the box, and loses its proportions.
  contain,  ///< The largest that fits within the box.
  cover,    ///< It fills the box, and is cut about its centre.
  pad,      ///< As `contain`, in the middle of the box.
};

/// Pillow's filters.
enum class Resampling { nearest, box, bilinear, bicubic, lanczos };

/// Which axis is resized first. Bytes are rounded between the two, so this can move a result by a
/// level or so, and Pillow's choice depends on its version.
enum class PassOrder {
  pillow12,  ///< Across first, unless a picture over 100 times as tall as wide loses rows.
  pillow13,  ///< Down first if that loses over twice as many rows as the other loses columns.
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
  /// What `pad` puts around the picture, in the samples' own range: one value for all colours, or
  /// one for each, and then any for alpha, which is otherwise opaque. By default transparent black.
  std::vector<double> fill{};
  PassOrder order = PassOrder::pillow13;
};

}  // namespace pixrush
