// Reading EXIF, which starts at its TIFF header. Broken metadata is common and harms no pixel, so
// what cannot be followed counts as absent.
#pragma once

#include <optional>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush {

namespace exif_tag {
constexpr u32 kOrientation = 0x0112;
constexpr u32 kThumbnailStart = 0x0201;
constexpr u32 kThumbnailBytes = 0x0202;
}  // namespace exif_tag

// Orientations 5 to 8 exchange width and height.
constexpr bool transposes(int orientation) { return orientation > 4; }

bool has_tiff_header(Bytes exif);

// From 1 to 8: EXIF's tag, failing that XMP's, and failing that 1.
int find_orientation(Bytes exif, std::string_view xmp);

// Where an XMP packet has the digit of its orientation.
std::optional<size_t> find_orientation_digit(std::string_view xmp);

// Drops the "Exif" label that JPEG requires, and that some writers repeat or put in PNG.
Bytes without_exif_label(Bytes exif);

// Where it says that its thumbnail is, which may be anywhere. Zeros for none.
struct ThumbnailClaim {
  size_t start;
  size_t bytes;
};
ThumbnailClaim claimed_thumbnail(Bytes exif);

}  // namespace pixrush
