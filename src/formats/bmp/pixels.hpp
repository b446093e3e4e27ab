// Decodes the pixels of a BMP file.
#pragma once

#include <string>

#include "core/cancel_token.hpp"
#include "formats/bmp/header.hpp"

namespace pixrush::bmp {

// Throws `truncated` unless an uncompressed file has all its rows.
void check_has_all_rows(const Header& header, size_t file_bytes);

// Fills a view of the header's size, which has one channel for indices, or holds RGB or RGBA.
// Returns the warning, if any.
std::string decode_pixels(Bytes file, const Header& header, const ImageView& view, bool partial,
                          CancelToken& cancel);

}  // namespace pixrush::bmp
