// Photoshop's image resources, in which JPEG keeps IPTC (Photoshop File Formats Specification).
#pragma once

#include <string>
#include <string_view>

namespace pixrush::cli::photoshop {

// Each APP13 segment starts with this.
constexpr std::string_view kLabel{"Photoshop 3.0\0", 14};

// Returns resources as they are, and wraps bare IPTC records in one.
std::string as_resources(std::string_view resources_or_iptc);

// Leaves out thumbnails, and the copies of EXIF and XMP, which would be stale. All else stays.
std::string without_thumbnails_and_copies(std::string_view resources);

// Also leaves out IPTC's previews, what may hold a picture and what cannot be parsed, and geotags
// unless `keeps_private`.
std::string without_pictures(std::string_view resources, bool keeps_private);

}  // namespace pixrush::cli::photoshop
