// The settings of pyramids and of multi-band blending.
#pragma once

#include <optional>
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
  /// With the one of full size. By default as many as take the largest image down to one pixel.
  std::optional<int> levels{};
};

struct CollapseOptions {
  /// By default the type from which `laplacian_pyramid` makes such levels.
  std::optional<DType> dtype{};
};

/// Of an image's top left pixel on the canvas.
struct Position {
  int x = 0;
  int y = 0;
};

struct BlendOptions {
  /// None, or for each image one channel of its size: its weight. Without one it is full.
  ImageList masks{};
  /// None, or one for each image. What falls outside the canvas is left out.
  std::vector<Position> offsets{};
  /// By default it reaches from (0, 0) to the images' furthest edges.
  std::optional<Size> canvas{};
  /// How often the canvas is halved. 0 is a plain weighted mean.
  int bands = 5;
};

}  // namespace pixrush
