// The settings and results of corners and optical flow.
#pragma once

#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"

namespace pixrush {

// These calls take images of `uint8`, and convert colour to grey.

struct CornerOptions {
  int max_corners = 1000;   ///< The maximum number of corners in each image.
  double quality = 0.01;    ///< The minimum score, relative to the image's best score.
  double min_distance = 7;  ///< The minimum distance between corners, in pixels.
};

struct Corners {
  /// N x `max_corners` x 2 of `float32`: the x and y of each corner, best first, padded with NaN.
  Tensor points;
  Tensor counts;  ///< N of `int32`: the number of corners in each image.
};

struct TrackOptions {
  int window = 21;        ///< The side of the window, from 3 to 127 pixels.
  int levels = 4;         ///< The number of pyramid levels, including the full size.
  int iterations = 30;    ///< The maximum number of iterations on one level.
  double epsilon = 0.01;  ///< A level ends after a step of at most this many pixels.
  /// A window with a smaller eigenvalue has too little texture to track.
  double min_eigenvalue = 1e-4;
};

/// The results of `track`. Each tensor has the leading axes of the points that were given.
struct Flow {
  Tensor points;     ///< The new positions, of `float32`.
  Tensor found;      ///< 1 if the point was found and otherwise 0, of `uint8`.
  Tensor residuals;  ///< The mean absolute difference over a found point's window, of `float32`.
};

}  // namespace pixrush
