#include "formats/png/parse/header.hpp"

#include <algorithm>
#include <numeric>

#include "core/exif.hpp"
#include "core/limits.hpp"
#include "formats/png/parse/chunks.hpp"
#include "formats/png/parse/plain_header.hpp"
#include "formats/png/reader.hpp"
#include "formats/png/text_chunk.hpp"
#include "pixel/convert.hpp"

namespace pixrush::png {
namespace {

constexpr std::string_view kAnimationPixels = "fdAT";

void read_metadata(std::string_view type, std::string_view content, MetadataInflater& inflater,
                   Header& header) {
  if (!is_ancillary(type) || type == kAnimationPixels) {
    return;
  }
  const auto set_exif = [&](Bytes labelled) {
    const Bytes exif = without_exif_identifier(labelled);
    header.exif.assign(exif.begin(), exif.end());
  };
  inflater.count(content.size());
  if (type == "eXIf") {
    set_exif(as_bytes(content));
  } else if (type == "iCCP") {
    // The name ends in a zero byte, and the method of compression follows it.
    header.deflated_icc =
        as_bytes(content.substr(std::min(keyword_of(content).size() + 2, content.size())));
  } else if (is_text_chunk(type)) {
    const std::string_view keyword = keyword_of(content);
    if (keyword == kXmpKeyword) {
      header.xmp = inflater.text_of(type, content);
    } else if (keyword == "Raw profile type exif" && header.exif.empty()) {
      set_exif(from_raw_profile(inflater.text_of(type, content)));
    }
  }
}

// Returns libpng's warning for a chunk after the pixel data, or an empty string.
std::string trailing_chunk_warning(std::string_view type, Bytes chunk) {
  if (!is_valid_type(type)) {
    return "after the pixel data: a chunk has an invalid type";
  }
  if (!is_ancillary(type) && type != "IEND") {
    return concat("after the pixel data: ", type, " is out of place");
  }
  const bool is_valid = type == kAnimationPixels || has_valid_crc(chunk);
  return is_valid ? "" : concat("after the pixel data: ", type, ": CRC error");
}

// Visits all chunks, since EXIF may follow the pixels. parse() checks the chunks before the pixels.
void read_chunks(Bytes file, Header& header, const Limits& limits) {
  // Each step would wait for memory, but IDAT chunks tend to have one size and can be prefetched.
  constexpr size_t kChunksAhead = 12;
  MetadataInflater inflater(limits);
  Bytes& pixels = header.pixel_chunks;
  for (Bytes unread = file.subspan(kSignature.size()), chunk;
       !(chunk = first_chunk(unread)).empty(); unread = unread.subspan(chunk.size())) {
    const std::array type_bytes = type_of(chunk);
    const std::string_view type = as_text(type_bytes);
    if (type == "IDAT" && (pixels.empty() || pixels.data() + pixels.size() == chunk.data())) {
      __builtin_prefetch(&unread[std::min(kChunksAhead * chunk.size(), unread.size() - 1)]);
      pixels = {chunk.data() - pixels.size(), pixels.size() + chunk.size()};
      header.chunk_sizes.push_back(content_of(chunk).size());
    } else {
      read_metadata(type, as_text(content_of(chunk)), inflater, header);
      if (!pixels.empty() && header.warning.empty()) {
        header.warning = trailing_chunk_warning(type, chunk);
      }
    }
    if (type == "IEND") {
      return;
    }
  }
  warn(header.warning, "after the pixel data: the file ends before its end chunk");
}

}  // namespace

Header parse(Bytes file, const Limits& limits) {
  Header header;
  header.is_cgbi = !cgbi_chunk_of(file).empty();
  if (header.is_cgbi) {
    header.warning = "the file is Apple's CgBI variant of PNG";
  }
  read_chunks(file, header, limits);
  if (const std::optional<Shape> shape = read_plain_header(file)) {
    header.shape = *shape;
    header.stored = {static_cast<int>(shape->width), static_cast<int>(shape->height),
                     pixel::default_mode(static_cast<int>(shape->channels)),
                     static_cast<int>(shape->bits)};
  } else {
    const Reader reader(file);
    header.stored = reader.stored();
    header.shape = reader.shape();
    header.palette = reader.palette();
    warn(header.warning, reader.warning());
  }
  check_pixels(header.stored.width, header.stored.height, limits);
  header.stored.orientation = find_orientation(header.exif, header.xmp);
  return header;
}

void show_indices(Header& header) {
  if (header.shape.channels == 1) {
    header.shows_indices = true;
    header.stored.mode = Mode::gray;
    header.shape.has_key = false;
    header.palette.resize(header.shape.bits < 8 ? 1U << header.shape.bits : 0);
    std::iota(header.palette.begin(), header.palette.end(), 0);
  }
}

ImageInfo describe(const Header& header, const Limits& limits) {
  ImageInfo info = pixel::describe(header.stored);
  info.kind = FileKind::png;
  info.exif = header.exif;
  info.xmp = header.xmp;
  const std::string icc = MetadataInflater(limits).inflate(as_text(header.deflated_icc));
  info.icc.assign(icc.begin(), icc.end());
  return info;
}

}  // namespace pixrush::png
