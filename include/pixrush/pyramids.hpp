// The settings of pyramids and of multi-band blending.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"

namespace pixrush {

/// One batch for each level, from the full size down.
using Pyramid = std::vector<Batch>;

struct PyrUpOptions {
  /// The results' sizes: none for twice the input's size, one for all images, or one for each. A
  /// side may be twice the input's, or one pixel less.
  std::vector<Size> size{};
};

struct PyramidOptions {
  /// The number of levels including the full size, at most 32. By default there are enough to
  /// reduce the largest image to one pixel.
  std::optional<int> levels{};
};

struct CollapseOptions {
  /// The default type is `uint8` for levels of `int16`, and `float32` for levels of `float32`.
  std::optional<DType> dtype{};
};

/// The position of an image's top left pixel on the canvas.
struct Position {
  int x = 0;
  int y = 0;
};

/// Which of an image's pixels under a mask of 0 count as picture. Such pixels have no weight, but
/// they show how the image continues past a seam. The image's colours are extended over the other
/// masked pixels.
enum class Coverage {
  /// All masked pixels, except the black around a warped tile and the fringe that interpolation or
  /// JPEG leaves beside it. Where such a fringe has weight, the other images take precedence.
  automatic,
  mask,  ///< No masked pixels, so their values have no effect.
  full,  ///< All masked pixels.
};

PIXRUSH_API std::string_view to_string(Coverage coverage);

struct BlendOptions {
  /// No masks, or one for each image. A mask is one channel of the image's size, and gives its
  /// weight relative to the other images. An entry without a mask has full weight, which is 255 for
  /// `uint8` and 1 for floats.
  ImageList masks{};
  /// No offsets, or one for each image. What falls outside the canvas is left out.
  std::vector<Position> offsets{};
  /// The size of the canvas, which starts at (0, 0). By default the canvas reaches the images'
  /// furthest edges, and if any offset is negative it is the bounding box of all images. Pixels
  /// where no image has weight are 0.
  std::optional<Size> canvas{};
  /// How many times the canvas is halved, at most 16. 0 gives a plain weighted mean.
  int bands = 5;
  Coverage coverage = Coverage::automatic;
};

}  // namespace pixrush
