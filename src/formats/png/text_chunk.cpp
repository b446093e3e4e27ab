#include "formats/png/text_chunk.hpp"

#include <algorithm>
#include <charconv>
#include <iomanip>

#include "core/limits.hpp"
#include "formats/png/parse/inflater.hpp"

namespace pixrush::png {
namespace {

std::string_view without_first(std::string_view text, size_t count) {
  return text.substr(std::min(count, text.size()));
}

// Returns what follows the first zero byte.
std::string_view after_field(std::string_view text) {
  return without_first(text, keyword_of(text).size() + 1);
}

}  // namespace

void MetadataInflater::count(size_t bytes) {
  used_bytes_ += bytes;
  check_metadata_bytes(used_bytes_, limits_);
}

std::string MetadataInflater::inflate(std::string_view deflated) {
  Inflater inflater(as_bytes(deflated));
  std::string text;
  while (inflater.may_have_more()) {
    const Bytes got = inflater.take();
    count(got.size());
    text += as_text(got);
  }
  return inflater.has_ended() ? text : "";
}

std::string MetadataInflater::text_of(std::string_view type, std::string_view content) {
  content = after_field(content);
  bool deflated = type == "zTXt";
  if (deflated) {
    content = without_first(content, 1);
  } else if (type == "iTXt") {
    deflated = content.starts_with('\1');
    // The flag and the method are followed by the language and the translated keyword.
    content = after_field(after_field(without_first(content, 2)));
  }
  return deflated ? inflate(content) : std::string(content);
}

std::string international_text(std::string_view keyword, std::string_view text) {
  constexpr size_t kEmptyFieldBytes = 5;
  return std::string(keyword).append(kEmptyFieldBytes, '\0').append(text);
}

std::vector<u8> from_raw_profile(std::string text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  // The name fills its line, and may have several words.
  const size_t name_end = text.find('\n', text.find_first_not_of(kSpace));
  text.erase(0, text.find_first_of(kSpace, text.find_first_not_of(kSpace, name_end)));
  std::erase_if(text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  std::vector<u8> bytes(text.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (std::from_chars(&text[2 * i], &text[2 * i + 2], bytes[i], 16).ec != std::errc()) {
      return {};
    }
  }
  return bytes;
}

std::string to_raw_profile(std::string_view name, Bytes bytes) {
  constexpr size_t kBytesPerLine = 36;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = concat('\n', name, '\n', std::setw(8), bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i) {
    text += i % kBytesPerLine == 0 ? "\n" : "";
    text += {kDigits[bytes[i] >> 4], kDigits[bytes[i] & 15]};
  }
  return text + '\n';
}

}  // namespace pixrush::png
