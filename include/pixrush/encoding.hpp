// The settings and the results of an encode.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "pixrush/image.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

/// pixrush reads all of these formats, and writes the first five.
enum class Format { jpeg, png, webp, tiff, jpeg2000, jpegls, avif, gif, bmp, pnm };

/// The resolution of a JPEG's components after the first. In order, the values are full resolution,
/// half horizontally, half in both directions, and half vertically.
enum class Subsampling { s444, s422, s420, s440 };

/// How hard a PNG is compressed. `small` is libpng at its defaults, on the CPU engine only.
enum class Effort { fast, small };

/// How the strips of a TIFF file are compressed. Each method is lossless.
enum class Compression { none, deflate, lzw };

PIXRUSH_API std::string_view to_string(Format format);
PIXRUSH_API std::string_view to_string(Compression compression);
PIXRUSH_API std::string_view to_string(Effort effort);
/// Returns a name such as "4:2:0".
PIXRUSH_API std::string_view to_string(Subsampling subsampling);

/// The divisors of a block's DCT coefficients, from 1 to 255, row by row.
using QuantizationTable = std::array<std::uint8_t, 64>;

/// A setting for one format is an error with another format.
struct EncodeOptions {
  /// JPEG and lossy WebP: the quality, from 1 to 100. The default is 75.
  std::optional<int> quality{};
  /// JPEG: one to four quantisation tables, in place of `quality`. Each component takes the next
  /// table, or the last one if there are no more.
  std::vector<QuantizationTable> tables{};
  /// JPEG: the default is 4:2:0 for colour, and 4:4:4 for grey and CMYK. Planar images keep their
  /// own subsampling, and can take another only if their planes are of full size.
  std::optional<Subsampling> subsampling{};
  /// JPEG: whether to optimise the Huffman tables for each image. The file is then smaller, and
  /// decodes to the same pixels.
  bool optimize = false;
  /// JPEG: whether to write a progressive file, which only the CPU engine does.
  bool progressive = false;
  /// JPEG: the number of MCUs between restart markers, up to 65535, or 0 for no markers. In a
  /// lossless file an MCU is a pixel, and the number must be a multiple of the image's width.
  int restart = 0;
  /// JPEG: whether to write a lossless file, of one to four channels of `uint8` or `uint16`. Its
  /// Huffman tables are always optimised. Setting `quality`, `tables`, `subsampling` or
  /// `progressive` as well is an error. WebP: whether to write a lossless file. The other formats
  /// are always lossless.
  bool lossless = false;
  /// Lossless JPEG: the predictor, from 1 to 7. The default is 1, which DICOM prefers.
  std::optional<int> predictor{};
  /// The number of bits that the samples have. An image fails if one of its samples needs more. For
  /// lossless JPEG this is from 2 to 16, and the default is each image's own. For PNG it is from 1
  /// to the type's 8 or 16: the samples are scaled up to the type's range, and an sBIT chunk
  /// records the number. By default a PNG holds the samples unscaled.
  std::optional<int> bits{};
  /// Lossy JPEG: the colour over which an image with alpha is composited. With no colour, alpha is
  /// dropped, and the pixels that it hid show. Grey images stay grey. Other kinds of file keep
  /// alpha, and refuse a colour other than the default.
  std::optional<Color> background = kWhite;
  /// PNG: the compression effort. The default is `fast`.
  std::optional<Effort> effort{};

  /// EXIF data: none, one entry for all images, or one for each image. An entry may be empty, and
  /// its bytes are not copied. It starts at its TIFF header, or at a preceding "Exif" identifier.
  std::vector<std::span<const std::uint8_t>> exif{};
  /// ICC profiles, given in the same way as `exif`.
  std::vector<std::span<const std::uint8_t>> icc{};
  /// XMP packets in UTF-8, given in the same way as `exif`. In a JPEG, what one segment cannot hold
  /// becomes extended XMP.
  std::vector<std::span<const std::uint8_t>> xmp{};

  Engine engine = Engine::automatic;
  /// No pixel on the GPU or in pinned memory is read before earlier work on this stream has run.
  Stream stream = nullptr;
  Poll poll{};
  /// TIFF: the default is `deflate`.
  std::optional<Compression> compression{};
};

/// A whole file in host memory. Copies of an EncodedFile share its bytes, and may outlive the
/// context. A file keeps alive the memory of all files that came from the GPU together with it.
class EncodedFile {
 public:
  /// For the library's own use.
  EncodedFile(std::span<const std::uint8_t> bytes, Engine engine, std::shared_ptr<const void> owner)
      : bytes_(bytes), engine_(engine), owner_(std::move(owner)) {}

  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return bytes_; }
  /// Returns the engine that made the file, which is never `automatic`.
  [[nodiscard]] Engine engine() const { return engine_; }

 private:
  std::span<const std::uint8_t> bytes_;
  Engine engine_;
  std::shared_ptr<const void> owner_;
};

using EncodedBatch = Results<EncodedFile>;

}  // namespace pixrush
