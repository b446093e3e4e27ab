// Corrects and erases XMP properties. A packet in which nothing changes keeps its bytes.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/base.hpp"

namespace pixrush::cli::xmp {

void reset_orientation(std::string& packet);
// Transforms the face regions by the orientation that has been applied to the pixels.
void orient_regions(std::string& packet, int orientation);
void set_size(std::string& packet, u32 width, u32 height);
// Removes the properties that name the profile or the colour space.
void drop_color_space(std::string& packet);

// Whether the packet says that a gain map, a video or a depth map follows the picture.
bool describes_trailer(std::string_view packet);
// Removes the properties that describe a trailer, since readers would look for that trailer.
void drop_trailer_description(std::string& packet);

// Removes every embedded picture, and all private data unless `keeps_private`. `dropped` receives
// the names of removed properties that are neither thumbnails nor private. Returns false, and
// changes nothing, if the packet cannot be parsed.
bool erase_pictures(std::string& packet, bool keeps_private, std::set<std::string>& dropped);

}  // namespace pixrush::cli::xmp
