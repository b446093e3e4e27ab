// What CharLS does not tell or check of a file's headers.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/options.hpp"

namespace pixrush::jpegls {

// The metadata is stored as in a JPEG. The members point into the file.
struct Headers {
  Bytes exif{};
  std::string_view xmp{};
  std::map<int, Bytes> icc_chunks{};  // By sequence number.
  size_t icc_chunk_count = 0;
  // CharLS gets the file from after any SPIFF header. It would refuse one whose colour space does
  // not fit the components, and imagecodecs has long written those.
  size_t first_byte = 0;
  std::optional<int> spiff_color_space{};

  // Returns nothing if a chunk is missing.
  [[nodiscard]] std::vector<u8> icc() const;
};

// Reads up to the first scan. Throws `truncated`, `malformed`, `unsupported` or `too_large`.
Headers read_headers(Bytes file, const Limits& limits);

// Returns whether the end marker follows the scans. Throws `unsupported` if they are not all
// interleaved in the same way, since CharLS lays out its output for the first one.
bool check_scans(Bytes file);

}  // namespace pixrush::jpegls
