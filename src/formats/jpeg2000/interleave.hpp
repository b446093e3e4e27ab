// Makes an image's samples from decoded components, on the host.
#pragma once

#include "formats/jpeg2000/channels.hpp"
#include "pixel/fill_from_samples.hpp"

namespace pixrush::jpeg2000 {

// A rectangle of a component's samples, with packed rows.
struct Plane {
  const int* samples = nullptr;
  Interval x;  // The coordinates are the component's own.
  Interval y;
};

// Fills `out` with the pixels that start at the given coordinates, in steps of the layout. There is
// a plane for each component. The samples of subsampled ones are repeated.
void interleave(std::span<const Plane> planes, const Grid& grid, const Layout& layout,
                pixel::Form form, u64 first_x, u64 first_y, const ImageView& out);

}  // namespace pixrush::jpeg2000
