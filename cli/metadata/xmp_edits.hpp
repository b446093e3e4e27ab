// Correcting and erasing properties of XMP. A packet in which nothing changes keeps its bytes.
#pragma once

#include <string>
#include <string_view>

#include "core/base.hpp"

namespace pixrush::cli::xmp {

void reset_orientation(std::string& packet);
void set_size(std::string& packet, u32 width, u32 height);

// Whether the packet says that a gain map, a video or a depth map follows the picture.
bool describes_trailer(std::string_view packet);
// Removes those properties, since programs would look for what they describe.
void drop_trailer_description(std::string& packet);

// Whether a name, in XMP or as a PNG's keyword, stands for a position, a serial number or a maker
// note.
bool is_private_name(std::string_view name);

// Removes every embedded picture, and unless `keeps_private` all that has a private name. Returns
// false, and changes nothing, if the packet cannot be parsed.
bool erase_pictures(std::string& packet, bool keeps_private);

}  // namespace pixrush::cli::xmp
