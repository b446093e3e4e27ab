// Correcting and erasing properties of XMP. A packet in which nothing changes keeps its bytes.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/base.hpp"

namespace pixrush::cli::xmp {

void reset_orientation(std::string& packet);
// Moves the regions that mark faces to where they are once that orientation has been applied.
void turn_regions(std::string& packet, int orientation);
void set_size(std::string& packet, u32 width, u32 height);

// Whether the packet says that a gain map, a video or a depth map follows the picture.
bool describes_trailer(std::string_view packet);
// Removes those properties, since programs would look for what they describe.
void drop_trailer_description(std::string& packet);

// Removes every embedded picture, and unless `keeps_private` all private data. `dropped` gets the
// names of removed properties that are neither thumbnails nor private. It returns false, and
// changes nothing, if the packet cannot be parsed.
bool erase_pictures(std::string& packet, bool keeps_private, std::set<std::string>& dropped);

}  // namespace pixrush::cli::xmp
