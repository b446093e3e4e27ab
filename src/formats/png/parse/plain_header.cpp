#include "formats/png/parse/plain_header.hpp"

#include <algorithm>
#include <limits>

#include "formats/png/parse/chunks.hpp"

namespace pixrush::png {
namespace {

// The fields are those of the PNG specification, 11.2.1.
std::optional<Shape> read_image_header(Bytes source) {
  constexpr u32 kMaxSide = std::numeric_limits<std::int32_t>::max();
  const std::array chunk = snapshot<kIhdrBytes + kChunkOverheadBytes>(source);
  if (source.size() != chunk.size() || as_text(type_of(chunk)) != "IHDR" || !has_valid_crc(chunk)) {
    return std::nullopt;
  }
  const Bytes fields = content_of(chunk);
  const auto* color_type = std::ranges::find(kColorTypes, fields[9]);
  const u8 compression = fields[10];
  const u8 filtering = fields[11];
  const u8 interlacing = fields[12];
  const Shape shape{big_endian_32(fields, 0), big_endian_32(fields, 4), fields[8],
                    static_cast<u32>(color_type - kColorTypes.begin()) + 1, interlacing == 1};
  const bool is_plain = std::min(shape.width, shape.height) > 0 &&
                        std::max(shape.width, shape.height) <= kMaxSide &&
                        (shape.bits == 8 || shape.bits == 16) && color_type != kColorTypes.end() &&
                        compression == 0 && filtering == 0 && interlacing <= 1;
  return is_plain ? std::optional(shape) : std::nullopt;
}

// Reader tells libpng to skip these chunks, so libpng checks only their CRCs.
bool is_skipped(std::string_view type) {
  constexpr std::array<std::string_view, 12> kTypes = {"pHYs", "sRGB", "gAMA", "cHRM",
                                                       "iCCP", "tEXt", "zTXt", "iTXt",
                                                       "tIME", "bKGD", "sBIT", "eXIf"};
  return std::ranges::find(kTypes, type) != kTypes.end();
}

}  // namespace

std::optional<Shape> read_plain_header(Bytes file) {
  // libpng has rules for very long chunks. Its set-up is no burden on a file that has such a chunk.
  constexpr size_t kMaxChunkBytes = kMiB;
  Bytes unread = file.subspan(kSignature.size());
  Bytes chunk = first_chunk(unread);
  const std::optional<Shape> shape = read_image_header(chunk);
  while (shape) {
    unread = unread.subspan(chunk.size());
    chunk = first_chunk(unread);
    if (chunk.empty() || chunk.size() > kMaxChunkBytes) {
      break;
    }
    const std::array type = type_of(chunk);
    if (as_text(type) == "IDAT") {
      return shape;
    }
    if (!is_skipped(as_text(type)) || !has_valid_crc(chunk)) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace pixrush::png
