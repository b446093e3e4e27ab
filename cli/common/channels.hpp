// Tells a mode's colour channels from its alpha.
#pragma once

#include "pixel/convert.hpp"
#include "pixel/planes.hpp"

namespace pixrush::cli {

using pixel::has_alpha;

// Returns the number of a mode's channels that are not alpha.
inline int color_channels_of(Mode mode) {
  return pixel::is_planar(mode) ? 3 : pixel::channels_of(mode) - (has_alpha(mode) ? 1 : 0);
}

}  // namespace pixrush::cli
