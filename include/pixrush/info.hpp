// What a file's headers say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// The format, and for JPEG how it is coded.
enum class FileKind { jpeg_sequential, jpeg_progressive, jpeg_arithmetic, jpeg_lossless, png };

/// "sequential", "progressive", "arithmetic", "lossless" or "png".
PIXRUSH_API std::string_view to_string(FileKind kind);

/// A JPEG component's sampling factors.
struct Sampling {
  int across = 1;
  int down = 1;
  constexpr bool operator==(const Sampling&) const = default;
};

struct ImageInfo {
  FileKind kind = FileKind::jpeg_sequential;
  int width = 0;   ///< After orientation.
  int height = 0;  ///< After orientation.
  /// These three are as `Mode::native` gives them.
  Mode mode = Mode::rgb;
  int channels = 0;
  int bits = 0;
  std::vector<Sampling> sampling;  ///< For each component of a JPEG. Empty for PNG.
  int orientation = 1;             ///< EXIF's, from 1 to 8.
  std::vector<std::uint8_t> exif;  ///< From its TIFF header on.
  std::vector<std::uint8_t> icc;
  std::string xmp;  ///< One packet, which includes a JPEG's extended XMP.
};

}  // namespace pixrush
