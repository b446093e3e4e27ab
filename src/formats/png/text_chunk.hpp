// The tEXt, zTXt and iTXt chunks (PNG, 11.3.3).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/options.hpp"

namespace pixrush::png {

constexpr std::string_view kXmpKeyword = "XML:com.adobe.xmp";
// ImageMagick keeps binary metadata under this keyword, followed by its kind, such as "exif".
constexpr std::string_view kRawProfileKeyword = "Raw profile type ";

inline bool is_text_chunk(std::string_view type) {
  return type == "tEXt" || type == "zTXt" || type == "iTXt";
}

// Returns the keyword at the start of the content of a text chunk or of iCCP.
inline std::string_view keyword_of(std::string_view content) {
  return content.substr(0, content.find('\0'));
}

// Inflates the metadata of one file, and throws `too_large` once the total exceeds the limit.
// Broken metadata harms no pixel, so a damaged stream gives an empty text.
class MetadataInflater {
 public:
  explicit MetadataInflater(const Limits& limits) : limits_(limits) {}

  // Adds uncompressed bytes to the total.
  void count(size_t bytes);
  std::string inflate(std::string_view deflated);
  // Returns the text of a text chunk, which is UTF-8 in iTXt and Latin-1 in the others.
  std::string text_of(std::string_view type, std::string_view content);

 private:
  Limits limits_;
  u64 used_bytes_ = 0;
};

// Returns the content of an iTXt chunk that is not compressed and names no language.
std::string international_text(std::string_view keyword, std::string_view text);

// Reads the text of a raw profile: a name, a length, and lines of hexadecimal digits.
std::vector<u8> from_raw_profile(std::string text);
std::string to_raw_profile(std::string_view name, Bytes bytes);

}  // namespace pixrush::png
