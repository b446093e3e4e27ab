// The settings of pyramids and of multi-band blending.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"

namespace pixrush {

/// A batch for each level, from the full size down.
using Pyramid = std::vector<Batch>;

struct PyrUpOptions {
  /// None for twice the size, one for all images, or one for each. A side may be one pixel less.
  std::vector<Size> size{};
};

struct PyramidOptions {
  /// With the one of full size, and at most 32. By default as many as take the largest image down
  /// to one pixel.
  std::optional<int> levels{};
};

struct CollapseOptions {
  /// By default `uint8` for levels of `int16`, and `float32` for levels of `float32`.
  std::optional<DType> dtype{};
};

/// Of an image's top left pixel on the canvas.
struct Position {
  int x = 0;
  int y = 0;
};

/// Which of an image's pixels under a mask of 0 are picture. Those have no weight, but they show
/// how the image goes on past a seam. Over the others, its colours are extended.
enum class Coverage {
  /// All but the black around a warped tile, and the fringe that interpolation or JPEG leaves
  /// beside it. Where such a fringe has weight, it yields to the other images.
  automatic,
  mask,  ///< None, so what lies there has no effect.
  full,  ///< All.
};

PIXRUSH_API std::string_view to_string(Coverage coverage);

struct BlendOptions {
  /// None, or for each image one channel of its size: its weight, relative to the others'. An entry
  /// without a mask is full: 255 for `uint8`, and 1 for floats.
  ImageList masks{};
  /// None, or one for each image. What falls outside the canvas is left out.
  std::vector<Position> offsets{};
  /// It starts at (0, 0). By default it reaches to the images' furthest edges, and if any offset is
  /// negative it is the box around all images. Where no image has weight, it is 0.
  std::optional<Size> canvas{};
  /// How often the canvas is halved, at most 16. 0 is a plain weighted mean.
  int bands = 5;
  Coverage coverage = Coverage::automatic;
};

}  // namespace pixrush
