// The settings and results of corners and optical flow.
#pragma once

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"

namespace pixrush {

// These calls take images of `uint8`, and colour as its grey.

struct CornerOptions {
  int max_corners = 1000;   ///< Of each image.
  double quality = 0.01;    ///< The least score, as a share of the image's best.
  double min_distance = 7;  ///< In pixels.
};

struct Corners {
  Tensor points;  ///< N x `max_corners` x 2 of `float32`: x and y, best first, and then NaN.
  Tensor counts;  ///< N of `int32`.
};

struct TrackOptions {
  int window = 21;               ///< Its side: 3 to 127 pixels.
  int levels = 4;                ///< With the one of full size.
  int iterations = 30;           ///< The most on one level.
  double epsilon = 0.01;         ///< A level ends with a step of no more than so many pixels.
  double min_eigenvalue = 1e-4;  ///< A window with less has too little texture.
};

/// With the leading axes of the points that were given.
struct Flow {
  Tensor points;     ///< Of `float32`.
  Tensor found;      ///< Of `uint8`: 1 or 0.
  Tensor residuals;  ///< Of `float32`: the mean absolute difference over the window, if found.
};

}  // namespace pixrush
