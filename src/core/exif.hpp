// Reading and correcting EXIF, which starts at its TIFF header. Broken metadata is common and harms
// no pixel, so what cannot be followed counts as absent.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush {

bool has_tiff_header(Bytes exif);

// From 1 to 8: EXIF's tag, failing that XMP's, and failing that 1.
int find_orientation(Bytes exif, std::string_view xmp);

// Drops the "Exif" label that JPEG requires, and that some writers repeat or put in PNG.
Bytes without_exif_label(Bytes exif);

// Where it says that its thumbnail is, which may be anywhere. Zeros for none.
struct ThumbnailClaim {
  size_t start;
  size_t bytes;
};
ThumbnailClaim claimed_thumbnail(Bytes exif);

// These move nothing, since makers' notes hold offsets that only their makers know.

// For a picture that has been turned upright.
void reset_orientation(std::span<u8> exif);
void set_size(std::span<u8> exif, u32 width, u32 height);
void drop_thumbnail(std::vector<u8>& exif);

}  // namespace pixrush
