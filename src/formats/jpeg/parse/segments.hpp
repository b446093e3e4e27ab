// Reads a JPEG file as a sequence of marker segments (T.81 B.1).
#pragma once

#include <algorithm>
#include <optional>

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

class SegmentReader {
 public:
  // By default the reader starts after the SOI marker.
  explicit SegmentReader(Bytes file, size_t first_byte = 2) : file_(file), at_(first_byte) {}

  // Returns the next marker's code, skipping any fill bytes and junk.
  int next_marker();
  // Returns the bytes after the segment's length field. Throws `truncated` or `malformed`.
  Bytes payload();
  // Like payload(), but accepts any length, as libjpeg-turbo does for segments that it skips.
  Bytes lenient_payload();
  // Returns the entropy-coded data with the marker that ends it. next_marker() returns that marker.
  Bytes scan_data();
  // Reads a DNL segment, which defines or redefines the height after the first scan (T.81 B.2.5),
  // and returns its number of lines. Reads nothing if other bytes come next.
  std::optional<int> read_dnl();

  [[nodiscard]] Bytes rest() const { return file_.subspan(at_); }
  [[nodiscard]] size_t junk_bytes() const { return junk_bytes_; }

 private:
  // Returns the offset of the next 0xFF that precedes a marker code, or the size of the file.
  [[nodiscard]] size_t find_marker(size_t from) const;
  [[nodiscard]] size_t length_field() const;
  Bytes take_payload(size_t length);

  Bytes file_;
  size_t at_;
  size_t junk_bytes_ = 0;
};

// Returns whether the last bytes of a file contain a DNL marker, which makes a single-scan file
// worth searching. The time does not depend on the size of the file.
bool has_dnl_near_end(Bytes file);

}  // namespace pixrush::jpeg
