// Reading EXIF data, which starts at its TIFF header. Broken metadata is common and harms no pixel,
// so anything that cannot be parsed counts as absent.
#pragma once

#include <optional>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush {

// In a JPEG, this identifier precedes EXIF's TIFF header.
constexpr std::string_view kExifIdentifier{"Exif\0\0", 6};

// The metadata that an encoder writes beside the pixels. Any field may be empty.
struct Metadata {
  Bytes exif;  // EXIF data, starting at its TIFF header.
  Bytes icc;
  Bytes xmp{};
};

namespace exif_tag {
constexpr u32 kOrientation = 0x0112;
constexpr u32 kThumbnailStart = 0x0201;
constexpr u32 kThumbnailBytes = 0x0202;
}  // namespace exif_tag

// Orientations 5 to 8 exchange width and height.
constexpr bool transposes(int orientation) { return orientation > 4; }

bool has_tiff_header(Bytes exif);

// Returns the orientation from 1 to 8. EXIF's tag overrides XMP's, and the default is 1.
int find_orientation(Bytes exif, std::string_view xmp);

// Returns the offset of the orientation's digit in an XMP packet.
std::optional<size_t> find_orientation_digit(std::string_view xmp);

// Drops the "Exif" identifier that JPEG requires, and that some writers repeat or put in PNG.
Bytes without_exif_identifier(Bytes exif);

// The thumbnail's position as the EXIF data declares it, which may be out of bounds. Both fields
// are 0 if there is no thumbnail.
struct ThumbnailRange {
  size_t start;
  size_t bytes;
};
ThumbnailRange declared_thumbnail(Bytes exif);

}  // namespace pixrush
