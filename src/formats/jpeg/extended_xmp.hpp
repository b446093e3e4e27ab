// XMP that does not fit one segment. Its largest properties go into a second packet, the extension,
// which spans segments of its own (XMP Specification, Part 3, 1.1.3.1).
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::jpeg {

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
