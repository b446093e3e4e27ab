#include "cli/metadata/embedded_pictures.hpp"

#include <algorithm>
#include <cctype>

#include "cli/formats/jpeg/layout.hpp"
#include "formats/png/parse/chunks.hpp"

namespace pixrush::cli {
namespace {

Bytes find_png(Bytes data) {
  const size_t start = as_text(data).find(png::kSignature);
  if (start == std::string_view::npos) {
    return {};
  }
  Bytes remaining = data.subspan(start + png::kSignature.size());
  for (bool ended = false; !ended && !remaining.empty();) {
    const Bytes chunk = png::first_chunk(remaining);
    ended = chunk.empty() || as_text(png::type_of(chunk)) == "IEND";
    remaining = remaining.subspan(chunk.empty() ? remaining.size() : chunk.size());
  }
  return data.subspan(start, data.size() - start - remaining.size());
}

// Encoded data is broken into lines, but unlike prose it has no spaces within them.
bool has_encoded_data(std::string_view text) {
  constexpr size_t kMinLineLength = 32;
  constexpr size_t kMinDataLength = 512;
  size_t line_length = 0;
  size_t data_length = 0;
  for (const unsigned char character : text) {
    if (std::isalnum(character) != 0 || character == '+' || character == '/') {
      ++line_length;
      if (++data_length >= kMinDataLength) {
        return true;
      }
    } else {
      const bool continues =
          std::isspace(character) != 0 && (line_length == 0 || line_length >= kMinLineLength);
      data_length = continues ? data_length : 0;
      line_length = 0;
    }
  }
  return false;
}

Bytes find_any_jpeg(Bytes data) { return find_jpeg(data).picture; }

Bytes find_whole_jpeg(Bytes data) {
  JpegOutline found = find_jpeg(data);
  while (found.has_scan && !as_text(found.picture).ends_with("\xFF\xD9")) {
    found = find_jpeg(found.trailer);
  }
  return found.picture;
}

void blank_each(std::span<u8> data, Bytes (*find)(Bytes)) {
  for (Bytes picture; !(picture = find(data)).empty();) {
    data = data.subspan(picture.data() - data.data());
    std::ranges::fill(data.first(picture.size()), 0);
    data = data.subspan(picture.size());
  }
}

}  // namespace

void blank_pictures(std::span<u8> data) {
  blank_each(data, find_any_jpeg);
  blank_each(data, find_png);
}

void blank_whole_jpegs(std::span<u8> data) { blank_each(data, find_whole_jpeg); }

bool may_hold_picture(std::string_view text) {
  // These are the signatures of JPEG and PNG in Base64.
  return text.find("/9j/") != std::string_view::npos ||
         text.find("iVBORw0KGg") != std::string_view::npos || has_encoded_data(text) ||
         !find_jpeg(as_bytes(text)).picture.empty() || !find_png(as_bytes(text)).empty();
}

}  // namespace pixrush::cli
