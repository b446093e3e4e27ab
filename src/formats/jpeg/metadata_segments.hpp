// The application segments that hold EXIF, XMP and ICC profiles.
#pragma once

#include <functional>
#include <string_view>

#include "core/exif.hpp"

namespace pixrush::jpeg {

constexpr std::string_view kXmpLabel{"http://ns.adobe.com/xap/1.0/\0", 29};
constexpr std::string_view kXmpExtensionLabel{"http://ns.adobe.com/xmp/extension/\0", 35};
constexpr std::string_view kIccLabel{"ICC_PROFILE\0", 12};

constexpr size_t kMaxPayloadBytes = 65533;
constexpr size_t kMaxExifBytes = kMaxPayloadBytes - kExifIdentifier.size();
// Each chunk of a profile also holds its sequence number and the number of chunks.
constexpr size_t kIccChunkBytes = kMaxPayloadBytes - kIccLabel.size() - 2;
constexpr size_t kMaxIccBytes = 255 * kIccChunkBytes;

// Calls write(code, label, content) for each segment, in the order in which Pillow writes them.
// Throws `too_large`, before the first call, if JPEG cannot hold the metadata.
void for_each_segment(const Metadata& metadata,
                      const std::function<void(int, std::string_view, Bytes)>& write);

// Returns the size of the segments with their markers. Throws as for_each_segment() does.
size_t segment_bytes(const Metadata& metadata);

}  // namespace pixrush::jpeg
