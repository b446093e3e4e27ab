#pragma once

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

}  // namespace pixrush
