// Planar images as views: which buffers can hold them, and their components.
#pragma once

#include "pixel/planes.hpp"

namespace pixrush::pixel {

// Returns the buffer's geometry: `stated`, or 4:2:0 if `stated` has no components. Throws
// `invalid_argument` unless the buffer has exactly the size for that geometry, and passes
// check_plane_strides().
PlaneGeometry geometry_in(const ImageView& buffer, Mode mode, const PlaneGeometry& stated);

// Throws `invalid_argument` for a planar buffer of mode `ycbcr` whose rows are not packed.
void check_plane_strides(const ImageView& buffer, Mode mode);

// Returns one component as a view of one channel. The buffer may also be three interleaved channels
// of `ycbcr`, whose geometry has no components.
ImageView component_view(const ImageView& buffer, Mode mode, const PlaneGeometry& geometry,
                         int component);

}  // namespace pixrush::pixel
