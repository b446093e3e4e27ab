// Planar images as views: which buffers can hold them, and their components.
#pragma once

#include "pixel/planes.hpp"

namespace pixrush::pixel {

// What the buffer holds: `stated`, or 4:2:0 if that has no components. Throws `invalid_argument`
// unless the buffer has just the size for it, and passes check_plane_strides().
PlaneGeometry geometry_in(const ImageView& buffer, Mode mode, const PlaneGeometry& stated);

// Throws `invalid_argument` if it is a buffer of mode `ycbcr` whose rows are not packed.
void check_plane_strides(const ImageView& buffer, Mode mode);

// One channel. Three channels of `ycbcr` have no geometry, and work too.
ImageView component_view(const ImageView& buffer, Mode mode, const PlaneGeometry& geometry,
                         int component);

}  // namespace pixrush::pixel
