// What a file's headers say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// The format, and for JPEG and JPEG 2000 how it is coded.
enum class FileKind {
  jpeg_sequential,
  jpeg_progressive,
  jpeg_arithmetic,
  jpeg_lossless,
  png,
  webp,
  tiff,
  jpeg2000,
  htj2k,
  jpegls,
  avif,
  gif,
  bmp,
  pnm,
};

/// Returns the enumerator's name, without the prefix "jpeg_".
PIXRUSH_API std::string_view to_string(FileKind kind);

/// A JPEG component's horizontal and vertical sampling factors.
struct Sampling {
  int across = 1;
  int down = 1;
  constexpr bool operator==(const Sampling&) const = default;
};

/// One resolution of a pyramid, in pixels after orientation.
struct PyramidLevel {
  int width = 0;
  int height = 0;
  int tile_width = 0;  ///< Both sides of a tile are 0 if the level is not tiled.
  int tile_height = 0;
  constexpr bool operator==(const PyramidLevel&) const = default;
};

/// A description of a file's first frame.
struct ImageInfo {
  FileKind kind = FileKind::jpeg_sequential;
  int width = 0;   ///< The width after orientation.
  int height = 0;  ///< The height after orientation.
  /// `mode`, `channels` and `bits` are those of a decode in `Mode::native`.
  Mode mode = Mode::rgb;
  int channels = 0;
  int bits = 0;
  std::vector<Sampling> sampling;  ///< The factors of each component of a JPEG, and otherwise none.
  int orientation = 1;             ///< The EXIF orientation, from 1 to 8.
  std::vector<std::uint8_t> exif;  ///< The EXIF data, starting at its TIFF header.
  std::vector<std::uint8_t> icc;
  std::string xmp;             ///< One XMP packet, which includes a JPEG's extended XMP.
  DType dtype = DType::uint8;  ///< The type of a decode in `Mode::native`.
  int frames = 1;              ///< The number of pages, or of an animation's frames.
  /// The levels that `DecodeOptions::level` chooses from, starting with the full resolution.
  std::vector<PyramidLevel> levels{};
};

}  // namespace pixrush
