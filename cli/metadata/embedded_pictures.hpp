// Finds pictures inside metadata by their content, wherever a maker has put them.
#pragma once

#include <span>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush::cli {

// Overwrites each picture with zeros. The end of a truncated picture is not known, so the zeros
// continue to the next picture or to the end of the data.
void blank_pictures(std::span<u8> data);
// Overwrites only complete pictures in the format of thumbnails, which is safe among other data.
void blank_complete_thumbnails(std::span<u8> data);

// Whether the text contains a picture, or enough Base64 or hexadecimal digits to encode one.
bool may_hold_picture(std::string_view text);

}  // namespace pixrush::cli
