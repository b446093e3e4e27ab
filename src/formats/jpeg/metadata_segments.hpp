// The application segments that hold EXIF, XMP and ICC profiles.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

// If XMP does not fit one segment, its largest properties go into a second packet, the extension,
// which spans segments of its own (XMP Specification, Part 3, 1.1.3.1).
constexpr size_t kMaxStandardXmpBytes = 65502;

// The contents of the APP1 segments, without their labels.
struct XmpSegments {
  std::string standard;
  std::vector<std::string> extension;
};

// A packet that fits one segment is not changed. Throws `too_large` for a longer packet that is not
// well-formed, since only whole properties can move.
XmpSegments split_xmp(std::string_view packet);

// Returns one packet with the properties of both. If the extension is incomplete, malformed or
// meant for another packet, the standard packet is returned unchanged.
std::string join_xmp(std::string_view standard, std::span<const Bytes> extension_segments);

}  // namespace pixrush::jpeg
