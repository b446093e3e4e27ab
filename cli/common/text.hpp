// Text as files have it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace pixrush::cli {

// Only ASCII's letters change.
std::string lower_case(std::string text);

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);

// `encoding` is iconv's name for it. Returns nothing if the text is not valid in that encoding.
std::optional<std::string> to_utf8(std::string_view text, const char* encoding);
std::string latin1_to_utf8(std::string_view text);

// Returns the text of a file as it is, or as UTF-8 without the mark if it starts with a byte-order
// mark. Throws `invalid_argument`.
std::string without_byte_order_mark(std::string_view text);

}  // namespace pixrush::cli
