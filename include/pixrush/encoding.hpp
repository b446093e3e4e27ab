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

enum class Format { jpeg, png };

/// How coarsely a JPEG samples its components after the first: as finely, half as finely across,
/// half as finely both ways, and half as finely down.
enum class Subsampling { s444, s422, s420, s440 };

/// How hard a PNG is compressed. Only the CPU engine does `small`, which is libpng at its defaults.
enum class Effort { fast, small };

PIXRUSH_API std::string_view to_string(Format format);
PIXRUSH_API std::string_view to_string(Effort effort);
/// As in "4:2:0".
PIXRUSH_API std::string_view to_string(Subsampling subsampling);

/// Divisors from 1 to 255 for a block's frequencies, row by row.
using QuantizationTable = std::array<std::uint8_t, 64>;

/// A setting of one format is an error with the other.
struct EncodeOptions {
  /// JPEG: from 1 to 100, and by default 75.
  std::optional<int> quality{};
  /// JPEG: one to four, in place of `quality`. Each component takes the next, or else the last.
  std::vector<QuantizationTable> tables{};
  /// JPEG: by default 4:2:0 for colour, and 4:4:4 for grey and CMYK. Planar images keep their own,
  /// and only planes of full size take another.
  std::optional<Subsampling> subsampling{};
  /// JPEG: Huffman tables that are made for each image. The file is smaller, and decodes the same.
  bool optimize = false;
  /// JPEG: only the CPU engine writes it.
  bool progressive = false;
  /// JPEG: the MCUs from one restart marker to the next, up to 65535. 0 is no markers. In a
  /// lossless file an MCU is a pixel, and this must be a multiple of the image's width.
  int restart = 0;
  /// JPEG: keeps every sample of one to four channels of `uint8` or `uint16`. Its Huffman tables
  /// are always optimised. A quality, tables, subsampling and `progressive` are errors with it.
  bool lossless = false;
  /// Lossless JPEG: from 1 to 7, and by default 1, which DICOM prefers.
  std::optional<int> predictor{};
  /// The bits that the samples have. A sample that needs more is its image's error. Lossless JPEG:
  /// from 2 to 16, and by default each image's own. PNG: from 1 to the 8 or 16 of the type, to
  /// which the samples are scaled up; the file says so in an sBIT chunk. By default it holds them
  /// unscaled.
  std::optional<int> bits{};
  /// Lossy JPEG: what an image with alpha is laid on. With none, alpha is dropped, and the pixels
  /// that it hid show. Grey images stay grey. Other files keep alpha, and refuse another colour.
  std::optional<Color> background = kWhite;
  /// PNG: by default `fast`.
  std::optional<Effort> effort{};

  /// None, one for all images, or one for each, which may be empty. The bytes are not copied. EXIF
  /// starts at its TIFF header, or with the label "Exif" before that.
  std::vector<std::span<const std::uint8_t>> exif{};
  std::vector<std::span<const std::uint8_t>> icc{};
  /// An XMP packet in UTF-8. In a JPEG, what one segment cannot hold becomes extended XMP.
  std::vector<std::span<const std::uint8_t>> xmp{};

  Engine engine = Engine::automatic;
  /// No pixel on the GPU or in pinned memory is read before the work already on this stream has
  /// run.
  Stream stream = nullptr;
  Poll poll{};
};

/// A whole file in host memory. Copies share its bytes. Each keeps the files that came from the GPU
/// with it alive, even past the context.
class EncodedFile {
 public:
  /// For the library's own use.
  EncodedFile(std::span<const std::uint8_t> bytes, Engine engine, std::shared_ptr<const void> owner)
      : bytes_(bytes), engine_(engine), owner_(std::move(owner)) {}

  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return bytes_; }
  /// The engine that made it. Never `automatic`.
  [[nodiscard]] Engine engine() const { return engine_; }

 private:
  std::span<const std::uint8_t> bytes_;
  Engine engine_;
  std::shared_ptr<const void> owner_;
};

using EncodedBatch = Results<EncodedFile>;

}  // namespace pixrush
