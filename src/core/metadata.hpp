#pragma once

#include <string_view>

#include "core/bytes.hpp"

namespace pixrush {

// JPEG has it before EXIF's TIFF header.
constexpr std::string_view kExifLabel{"Exif\0\0", 6};

// What a file is to carry beside its pixels. Any of it may be empty.
struct Metadata {
  Bytes exif;  // From its TIFF header on.
  Bytes icc;
  Bytes xmp{};
};

}  // namespace pixrush
