// Locates the parts of a JPEG without decoding it. A file may continue after its first picture.
#pragma once

#include <vector>

#include "core/bytes.hpp"

namespace pixrush::cli {

struct JpegLayout {
  struct Segment {
    int code;
    Bytes payload;
  };

  std::vector<Segment> metadata;  // The application segments and the comments.
  u64 width = 0;
  u64 height = 0;
  bool has_scan = false;
  Bytes picture;  // Up to the end marker, or to where the data ends.
  Bytes trailer;  // All that follows the picture.

  // Returns the payload after the label, for the first segment that has both the code and the
  // label.
  [[nodiscard]] Bytes find(int code, std::string_view label) const;
};

// The file must start with SOI. Damage ends the layout early, and is not an error.
JpegLayout layout_of(Bytes file);

// Finds the first JPEG within other data. If there is none, `picture` is empty. The first byte of
// the start marker may be anything, since some cameras overwrite it in their previews.
JpegLayout find_jpeg(Bytes data);

constexpr std::string_view kMpfLabel{"MPF\0", 4};

}  // namespace pixrush::cli
