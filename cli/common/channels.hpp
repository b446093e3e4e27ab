// Which channels of a mode are alpha.
#pragma once

#include "pixel/convert.hpp"
#include "pixel/planes.hpp"

namespace pixrush::cli {

using pixel::has_alpha;

// How many of a mode's channels are not alpha.
inline int colors_of(Mode mode) {
  return pixel::is_planar(mode) ? 3 : pixel::channels_of(mode) - (has_alpha(mode) ? 1 : 0);
}

}  // namespace pixrush::cli
