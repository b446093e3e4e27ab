#include "cli/common/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "core/fail.hpp"

namespace pixrush::cli {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [text](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::optional<std::string> to_utf8(std::string_view text, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    fail(ErrorKind::unsupported, "this system cannot convert text from ", encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string source(text);
  std::string result(2 * text.size(), '\0');
  char* from = source.data();
  char* to = result.data();
  size_t from_bytes = source.size();
  size_t to_bytes = result.size();
  if (iconv(converter.get(), &from, &from_bytes, &to, &to_bytes) == static_cast<size_t>(-1)) {
    return std::nullopt;
  }
  result.resize(result.size() - to_bytes);
  return result;
}

std::string latin1_to_utf8(std::string_view text) {
  std::string result;
  for (const unsigned char character : text) {
    if (character >= 0x80) {
      result += static_cast<char>(0xC0 | character >> 6);
    }
    result += static_cast<char>(character >= 0x80 ? character & 0xBF : character);
  }
  return result;
}

std::string without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) {
    return std::string(text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
  }
  std::optional<std::string> converted = to_utf8(text, "UTF-16");
  if (!converted) {
    fail(ErrorKind::invalid_argument, "the text starts as UTF-16, but is not valid UTF-16");
  }
  return std::move(*converted);
}

}  // namespace pixrush::cli
