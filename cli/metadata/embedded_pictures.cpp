#include "cli/metadata/embedded_pictures.hpp"

#include <algorithm>
#include <cctype>

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {
namespace {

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

void blank_each(std::span<u8> data, const FormatHandler& handler, bool only_complete) {
  for (EmbeddedPicture found; !(found = handler.find_embedded(data)).bytes.empty();) {
    data = data.subspan(found.bytes.data() - data.data());
    if (found.is_complete || !only_complete) {
      std::ranges::fill(data.first(found.bytes.size()), 0);
    }
    data = data.subspan(found.bytes.size());
  }
}

}  // namespace

void blank_pictures(std::span<u8> data) {
  for (const FormatHandler* handler : handlers()) {
    if (handler->find_embedded != nullptr) {
      blank_each(data, *handler, false);
    }
  }
}

void blank_complete_thumbnails(std::span<u8> data) {
  blank_each(data, handler_of(kCameraFormat), true);
}

bool may_hold_picture(std::string_view text) {
  return has_encoded_data(text) ||
         std::ranges::any_of(handlers(), [text](const FormatHandler* handler) {
           return handler->find_embedded != nullptr &&
                  (text.find(handler->base64_signature) != std::string_view::npos ||
                   !handler->find_embedded(as_bytes(text)).bytes.empty());
         });
}

}  // namespace pixrush::cli
