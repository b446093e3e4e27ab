#include "png/parse/header.hpp"

#include <algorithm>
#include <charconv>

#include "core/exif.hpp"
#include "core/format.hpp"
#include "core/limits.hpp"
#include "png/parse/chunks.hpp"
#include "png/parse/inflater.hpp"
#include "png/reader.hpp"

namespace pixrush::png {
namespace {

// Empty if the stream is damaged: broken metadata harms no pixel. `used_bytes` counts toward the
// limit.
std::string inflated(std::string_view deflated, u64& used_bytes, const Limits& limits) {
  Inflater inflater(as_bytes(deflated));
  std::string text;
  while (inflater.may_have_more()) {
    const Bytes got = inflater.take();
    used_bytes += got.size();
    check_metadata_bytes(used_bytes, limits);
    text += as_text(got);
  }
  return inflater.has_ended() ? text : "";
}

// Takes a field that a zero byte ends off the front of `text`.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::string_view after(std::string_view text, size_t count) {
  return text.substr(std::min(count, text.size()));
}

// ImageMagick's form: a name, a length, and lines of hexadecimal digits.
std::vector<u8> from_raw_profile(std::string text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  size_t start = 0;
  for (int word = 0; word < 2; ++word) {
    start = text.find_first_of(kSpace, text.find_first_not_of(kSpace, start));
  }
  text.erase(0, start);
  std::erase_if(text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  std::vector<u8> bytes(text.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (std::from_chars(&text[2 * i], &text[2 * i + 2], bytes[i], 16).ec != std::errc()) {
      return {};
    }
  }
  return bytes;
}

constexpr std::string_view kAnimationPixels = "fdAT";

bool is_ancillary(std::string_view type) { return (type[0] & 0x20) != 0; }

class MetadataReader {
 public:
  MetadataReader(Header& header, const Limits& limits) : header_(&header), limits_(limits) {}

  void read(std::string_view type, std::string_view content) {
    if (!is_ancillary(type) || type == kAnimationPixels) {
      return;
    }
    used_bytes_ += content.size();
    check_metadata_bytes(used_bytes_, limits_);
    if (type == "eXIf") {
      set_exif(as_bytes(content));
    } else if (type == "iCCP") {
      take_field(content);
      header_->deflated_icc = as_bytes(after(content, 1));
    } else if (type == "tEXt" || type == "zTXt" || type == "iTXt") {
      const std::string_view keyword = take_field(content);
      if (keyword == "XML:com.adobe.xmp") {
        header_->xmp = text_of(type, content);
      } else if (keyword == "Raw profile type exif" && header_->exif.empty()) {
        set_exif(from_raw_profile(text_of(type, content)));
      }
    }
  }

 private:
  void set_exif(Bytes labelled) {
    const Bytes exif = without_exif_label(labelled);
    header_->exif.assign(exif.begin(), exif.end());
  }

  std::string text_of(std::string_view type, std::string_view content) {
    bool deflated = type == "zTXt";
    if (deflated) {
      content = after(content, 1);
    } else if (type == "iTXt") {
      deflated = content.starts_with('\1');
      content = after(content, 2);
      take_field(content);  // The language.
      take_field(content);  // The translated keyword.
    }
    return deflated ? inflated(content, used_bytes_, limits_) : std::string(content);
  }

  Header* header_;
  Limits limits_;
  u64 used_bytes_ = 0;
};

// What libpng has against a chunk after the pixels, if anything. That is only a warning.
std::string oddity_of_trailing(std::string_view type, Bytes chunk) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (!std::ranges::all_of(type, is_letter)) {
    return "after the pixel data: a chunk has an invalid type";
  }
  if (!is_ancillary(type) && type != "IEND") {
    return concat("after the pixel data: ", type, " is out of place");
  }
  const bool is_sound = type == kAnimationPixels || has_true_crc(chunk);
  return is_sound ? "" : concat("after the pixel data: ", type, ": CRC error");
}

// Hops over all chunks, since EXIF may follow the pixels. libpng judges those before the pixels.
void read_chunks(Bytes file, Header& header, const Limits& limits) {
  // Each hop would wait for memory, but IDAT chunks tend to be of one size.
  constexpr size_t kChunksAhead = 12;
  MetadataReader reader(header, limits);
  Bytes& pixels = header.pixel_chunks;
  for (Bytes rest = file.subspan(kPngSignature.size()), chunk; !(chunk = first_chunk(rest)).empty();
       rest = rest.subspan(chunk.size())) {
    const std::array type_bytes = type_of(chunk);
    const std::string_view type = as_text(type_bytes);
    if (type == "IDAT" && (pixels.empty() || pixels.data() + pixels.size() == chunk.data())) {
      __builtin_prefetch(&rest[std::min(kChunksAhead * chunk.size(), rest.size() - 1)]);
      pixels = {chunk.data() - pixels.size(), pixels.size() + chunk.size()};
      header.chunk_sizes.push_back(content_of(chunk).size());
    } else {
      reader.read(type, as_text(content_of(chunk)));
      if (!pixels.empty() && header.warning.empty()) {
        header.warning = oddity_of_trailing(type, chunk);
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
  read_chunks(file, header, limits);
  const Reader reader(file);
  header.stored = reader.stored();
  check_pixels(header.stored.width, header.stored.height, limits);
  header.stored.orientation = find_orientation(header.exif, header.xmp);
  header.shape = reader.shape();
  header.palette = reader.palette();
  warn(header.warning, reader.warning());
  return header;
}

ImageInfo describe(const Header& header, const Limits& limits) {
  ImageInfo info = pixel::describe(header.stored);
  info.kind = FileKind::png;
  info.exif = header.exif;
  info.xmp = header.xmp;
  u64 used_bytes = 0;
  const std::string icc = inflated(as_text(header.deflated_icc), used_bytes, limits);
  info.icc.assign(icc.begin(), icc.end());
  return info;
}

}  // namespace pixrush::png
