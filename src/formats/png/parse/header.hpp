// What the host reads of a PNG file before it decodes. The pixel chunks and the ICC profile point
// into the file, whose bytes may change at any time. All else is a copy.
#pragma once

#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "formats/png/format.hpp"
#include "formats/png/shape.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::png {

struct Header {
  pixel::Stored stored;
  Shape shape;
  bool is_cgbi = false;      // See cgbi.hpp.
  std::vector<u32> palette;  // As Reader gives it.
  // The first run of whole IDAT chunks, with their frames, and the size of each one's content.
  Bytes pixel_chunks;
  std::vector<u32> chunk_sizes;
  std::string warning;  // About the other chunks.
  std::vector<u8> exif;
  std::string xmp;
  Bytes deflated_icc;

  [[nodiscard]] size_t stream_bytes() const {
    return pixel_chunks.size() - chunk_sizes.size() * kChunkFrameBytes;
  }
};

Header parse(Bytes file, const Limits& limits);

ImageInfo describe(const Header& header, const Limits& limits);

}  // namespace pixrush::png
