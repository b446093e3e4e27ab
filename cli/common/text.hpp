// String helpers and text encodings.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace pixrush::cli {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);

// Converts from `encoding`, which is an iconv name. Returns nothing if the text is not valid in
// that encoding.
std::optional<std::string> to_utf8(std::string_view text, const char* encoding);
std::string latin1_to_utf8(std::string_view text);

// Converts text that starts with a byte-order mark to UTF-8 without the mark, and returns other
// text unchanged. Throws `invalid_argument` for invalid UTF-16.
std::string without_byte_order_mark(std::string_view text);

}  // namespace pixrush::cli
