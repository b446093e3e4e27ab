// Finding a picture's orientation in its metadata.
#pragma once

#include <string_view>

#include "core/bytes.hpp"

namespace pixrush {

// From 1 to 8: EXIF's tag, failing that XMP's, and failing that 1. `exif` starts at its TIFF
// header. Broken metadata is common and harms no pixel, so it counts as absent.
int find_orientation(Bytes exif, std::string_view xmp);

// Drops the "Exif" label that JPEG requires, and that some writers repeat or put in PNG.
Bytes without_exif_label(Bytes exif);

}  // namespace pixrush
