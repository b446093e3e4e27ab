// Edits Photoshop's image resources, which hold IPTC (Photoshop File Formats Specification).
#pragma once

#include <string>
#include <string_view>

namespace pixrush::cli::photoshop {

// The label at the start of each APP13 segment.
constexpr std::string_view kLabel{"Photoshop 3.0\0", 14};

// Returns image resources unchanged, and wraps bare IPTC records in a resource.
std::string as_resources(std::string_view resources_or_iptc);

// Removes thumbnails, and the copies of EXIF and XMP, which would be stale.
std::string without_thumbnails_and_copies(std::string_view resources);

// Removes thumbnails and copies, IPTC previews, and anything that may hold a picture or cannot be
// parsed. Also removes geotags unless `keeps_private`.
std::string without_pictures(std::string_view resources, bool keeps_private);

}  // namespace pixrush::cli::photoshop
