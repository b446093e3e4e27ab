// Corrects and erases parts of EXIF. No value is moved, since maker notes hold offsets that only
// their makers know.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cli/metadata/file_metadata.hpp"

namespace pixrush::cli::exif {

// Sets the orientation to 1, and swaps the two resolutions if the picture was transposed.
void reset_orientation(std::span<u8> exif, bool is_transposed);
void set_size(std::span<u8> exif, u32 width, u32 height);

// Unlinks and erases the thumbnail, and leaves all other bytes.
void drop_thumbnail(std::vector<u8>& exif);

// Erases every embedded picture, and every byte that no remaining tag refers to. Unless
// `keeps_private`, also erases the GPS IFD, the serial numbers and the maker note.
void erase_pictures(std::vector<u8>& exif, bool keeps_private);

// Whether the EXIF contains XMP or IPTC, as a TIFF file may. erase_pictures() removes both.
bool holds_other_metadata(Bytes exif);

std::optional<Resolution> resolution_of(Bytes exif);

// Cameras mark Adobe RGB in EXIF, and embed no profile for it (DCF 2.0, the optional file).
bool specifies_adobe_rgb(Bytes exif);
// Changes that mark, and the tag of the colour space, to sRGB.
void specify_srgb(std::span<u8> exif);

}  // namespace pixrush::cli::exif
