// Where the parts of a JPEG lie, without decoding it. A file may go on after its first picture.
#pragma once

#include <vector>

#include "core/bytes.hpp"

namespace pixrush::cli {

struct JpegOutline {
  struct Segment {
    int code;
    Bytes payload;
  };

  std::vector<Segment> metadata;  // The application segments and the comments.
  u64 width = 0;
  u64 height = 0;
  bool has_scan = false;
  Bytes picture;  // To its end marker, or to where it breaks off.
  Bytes trailer;  // All that follows.

  // Returns the payload after the label, for the first segment that has both the code and the
  // label.
  [[nodiscard]] Bytes find(int code, std::string_view label) const;
};

// The file starts with a start marker. Damage ends the outline, and nothing is thrown for it.
JpegOutline outline_of(Bytes file);

// Finds the first JPEG within other data. If there is none, `picture` is empty. The first byte of
// the start marker may be anything, since some cameras overwrite it in their previews.
JpegOutline find_jpeg(Bytes data);

constexpr std::string_view kMpfLabel{"MPF\0", 4};

}  // namespace pixrush::cli
