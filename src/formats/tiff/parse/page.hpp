// The image that one directory describes. A chunk is one of its strips or tiles.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codec/codec.hpp"
#include "formats/tiff/parse/directory.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::tiff {

// The format of which each chunk is a file, such as JPEG.
struct EmbeddedFormat {
  const codec::Codec* codec = nullptr;
  std::shared_ptr<const codec::Decoder> decoder{};
  ColorSpace colorspace = ColorSpace::automatic;
};

struct Page {
  Directory directory;
  bool is_big_endian = false;
  u32 width = 0;
  u32 height = 0;
  int orientation = 1;

  bool is_tiled = false;
  u32 chunk_width = 0;
  u32 chunk_height = 0;
  u32 planes = 1;         // This is the number of samples if each has chunks of its own.
  u32 chunk_samples = 1;  // The samples of a pixel in one chunk.
  Entry offsets;
  std::optional<Entry> byte_counts;

  Scheme scheme = Scheme::none;
  Predictor predictor = Predictor::none;
  bool is_bit_reversed = false;     // Whether FillOrder is 2.
  std::vector<u32> scheme_options;  // The values of T4Options or LercParameters.
  EmbeddedFormat embedded;

  // The samples as they are stored, except that inks are inverted to suit mode `cmyk`.
  pixel::SampleFormat format;
  std::vector<u32> palette;  // An entry has red in its low byte.
  double nodata = 0;         // The value of the samples of a chunk that is left out.
  bool is_lab = false;       // Whether the samples are CIELab, which the decode turns into RGB.
  // Whether only libtiff's conversion of the whole image to RGB reads the colours.
  bool needs_rgba_interface = false;
  // Why the pixels cannot be decoded, although their size is known.
  std::optional<Error> refusal;

  [[nodiscard]] u64 chunks_across() const { return divide_up(u64{width}, chunk_width); }
  [[nodiscard]] u64 chunks_down() const { return divide_up(u64{height}, chunk_height); }
  [[nodiscard]] u64 row_bytes() const {
    return divide_up(u64{chunk_width} * chunk_samples * format.bits, 8);
  }
  [[nodiscard]] bool is_fax() const {
    return scheme >= Scheme::ccitt_rle && scheme <= Scheme::ccitt_t6;
  }
};

Page parse_page(const Parser& parser, Directory directory);

}  // namespace pixrush::tiff
