// Finding pictures inside metadata by their content, wherever a maker has put them.
#pragma once

#include <span>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush::cli {

// Overwrites each JPEG and PNG with zeros.
void blank_pictures(std::span<u8> data);

// Whether the text has a JPEG or a PNG in it, or so much Base64 or hexadecimal that it could be
// one.
bool may_hold_picture(std::string_view text);

}  // namespace pixrush::cli
