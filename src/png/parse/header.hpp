// What the host reads of a PNG file before it decodes.
#pragma once

#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::png {

struct Header {
  pixel::Stored stored;
  std::vector<u8> exif;
  std::string xmp;
  Bytes deflated_icc;
};

Header parse(Bytes file, const Limits& limits);

ImageInfo describe(const Header& header, const Limits& limits);

}  // namespace pixrush::png
