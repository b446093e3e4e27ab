// What the host reads of a PNG file before decoding it. The pixel chunks and the ICC profile point
// into the file, whose bytes may change at any time. Everything else is a copy.
#pragma once

#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "formats/png/format.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::png {

struct Header {
  pixel::StoredImage stored;
  Shape shape;
  bool is_cgbi = false;        // See cgbi_chunk_of().
  bool shows_indices = false;  // See show_indices().
  std::vector<u32> palette;    // See Reader::palette().
  // The first run of complete IDAT chunks, with headers and CRCs, and the sizes of their contents.
  Bytes pixel_chunks;
  std::vector<u32> chunk_sizes;
  std::string warning;  // A warning about the other chunks, if there is one.
  std::vector<u8> exif;
  std::string xmp;
  Bytes deflated_icc;

  [[nodiscard]] size_t stream_bytes() const {
    return pixel_chunks.size() - chunk_sizes.size() * kChunkOverheadBytes;
  }
};

Header parse(Bytes file, const Limits& limits);

// Makes a file of one channel decode to its own values as grey samples, with no palette, scaling or
// transparency.
void show_indices(Header& header);

ImageInfo describe(const Header& header, const Limits& limits);

}  // namespace pixrush::png
