// Finding pictures inside metadata by their content, wherever a maker has put them.
#pragma once

#include <span>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush::cli {

// Overwrites each JPEG and PNG with zeros. Where one breaks off, its end is not known, so the zeros
// run on to the next picture or to the end of the data.
void blank_pictures(std::span<u8> data);
// The same only for JPEGs that have their end marker, which is safe among other data.
void blank_whole_jpegs(std::span<u8> data);

// Whether the text has a JPEG or a PNG in it, or so much Base64 or hexadecimal that it could be
// one.
bool may_hold_picture(std::string_view text);

}  // namespace pixrush::cli
