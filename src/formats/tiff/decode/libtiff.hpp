// The calls of libtiff that decode. pixrush reads the directories itself, so that a region needs
// only its own chunks, and libtiff decompresses those.
#pragma once

#include <string>

#include "formats/tiff/handle.hpp"
#include "formats/tiff/parse/page.hpp"

namespace pixrush::tiff {

// Throws `unsupported` with the scheme's name or number, unless libtiff has a decoder for it.
void check_libtiff_reads(Scheme scheme);

void reverse_bits(std::span<u8> bytes);

// Decompresses the chunks of one page, and leaves the predictor and the byte order as they are.
class Decompressor {
 public:
  explicit Decompressor(const Page& page);

  // `rows` is the size of whole rows. Throws if the data is damaged or too short.
  void decompress(Bytes data, std::span<u8> rows);

 private:
  const Page* page_;
  std::vector<u8> directory_;  // A file whose directory describes one chunk.
  Handle handle_;
};

// Converts a whole page to 8-bit RGB with libtiff's RGBA interface, and returns the warning.
std::string read_as_rgb(Bytes file, const Page& page, const ImageView& pixels, bool partial);

}  // namespace pixrush::tiff
