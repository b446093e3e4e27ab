#include "png/parse/header.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <sstream>

#include "core/exif.hpp"
#include "core/limits.hpp"
#include "png/reader.hpp"

namespace pixrush::png {
namespace {

// Empty if the stream is damaged: broken metadata harms no pixel. `used_bytes` counts toward the
// limit.
std::string inflated(std::string_view deflated, u64& used_bytes, const Limits& limits) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, inflateEnd);
  stream.next_in = as_bytes(deflated).data();
  stream.avail_in = static_cast<uInt>(deflated.size());
  std::string text;
  std::array<u8, 16 << 10> piece{};
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    const Bytes got = Bytes(piece).first(piece.size() - stream.avail_out);
    used_bytes += got.size();
    check_metadata_bytes(used_bytes, limits);
    text += as_text(got);
  }
  return status == Z_STREAM_END ? text : "";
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
std::vector<u8> from_raw_profile(const std::string& text) {
  std::istringstream words(text);
  std::string word;
  words >> word >> word;
  std::string digits;
  while (words >> word) {
    digits += word;
  }
  std::vector<u8> bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (std::from_chars(&digits[2 * i], &digits[2 * i + 2], bytes[i], 16).ec != std::errc()) {
      return {};
    }
  }
  return bytes;
}

class MetadataReader {
 public:
  MetadataReader(Header& header, const Limits& limits) : header_(&header), limits_(limits) {}

  void read(std::string_view type, std::string_view content) {
    const bool is_ancillary = (type[0] & 0x20) != 0;
    if (!is_ancillary || type == "fdAT") {  // The latter holds an animation's pixels.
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

// Hops over all chunks, since EXIF may follow the pixels. libpng judges the chunks themselves.
void read_metadata(Bytes file, Header& header, const Limits& limits) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFrameBytes = 12;  // Length, type and checksum.
  MetadataReader reader(header, limits);
  for (size_t at = kSignatureBytes; at + kFrameBytes <= file.size();) {
    const size_t length = big_endian_32(file, at);
    const std::string_view type = as_text(file.subspan(at + 4, 4));
    if (type == "IEND" || length > file.size() - at - kFrameBytes) {
      return;
    }
    reader.read(type, as_text(file.subspan(at + 8, length)));
    at += kFrameBytes + length;
  }
}

}  // namespace

Header parse(Bytes file, const Limits& limits) {
  Header header;
  read_metadata(file, header, limits);
  header.stored = Reader(file).stored();
  check_pixels(header.stored.width, header.stored.height, limits);
  header.stored.orientation = find_orientation(header.exif, header.xmp);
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
