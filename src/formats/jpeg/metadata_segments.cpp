#include "formats/jpeg/metadata_segments.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

void for_each_segment(const Metadata& metadata,
                      const std::function<void(int, std::string_view, Bytes)>& write) {
  const auto check_size = [](const char* name, Bytes bytes, size_t max_bytes) {
    if (bytes.size() > max_bytes) {
      fail(ErrorKind::too_large, "the ", name, " has ", bytes.size(),
           " bytes, and a JPEG holds at most ", max_bytes);
    }
  };
  check_size("EXIF", metadata.exif, kMaxExifBytes);
  check_size("ICC profile", metadata.icc, kMaxIccBytes);
  const XmpSegments xmp = split_xmp(as_text(metadata.xmp));

  if (!metadata.exif.empty()) {
    write(marker::kApp0 + 1, kExifIdentifier, metadata.exif);
  }
  if (!xmp.standard.empty()) {
    write(marker::kApp0 + 1, kXmpLabel, as_bytes(xmp.standard));
  }
  for (const std::string& portion : xmp.extension) {
    write(marker::kApp0 + 1, kXmpExtensionLabel, as_bytes(portion));
  }
  const size_t chunks = divide_up(metadata.icc.size(), kIccChunkBytes);
  for (size_t i = 0; i < chunks; ++i) {
    const Bytes remaining = metadata.icc.subspan(i * kIccChunkBytes);
    write(marker::kApp0 + 2,
          std::string(kIccLabel) + static_cast<char>(i + 1) + static_cast<char>(chunks),
          remaining.first(std::min(remaining.size(), kIccChunkBytes)));
  }
}

size_t segment_bytes(const Metadata& metadata) {
  constexpr size_t kMarkerAndLengthBytes = 4;
  size_t bytes = 0;
  for_each_segment(metadata, [&](int /*code*/, std::string_view label, Bytes content) {
    bytes += kMarkerAndLengthBytes + label.size() + content.size();
  });
  return bytes;
}

}  // namespace pixrush::jpeg
