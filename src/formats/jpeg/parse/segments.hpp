// A JPEG file as a sequence of markers (T.81 B.1).
#pragma once

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

class SegmentReader {
 public:
  // By default it starts after the file's first marker.
  explicit SegmentReader(Bytes file, size_t first_byte = 2) : file_(file), at_(first_byte) {}

  // The next marker's code, past any fill bytes and junk.
  int next_marker();
  // What follows the marker's length field. Throws `truncated` or `malformed`.
  Bytes payload();
  // The same for segments that are only skipped, in which libjpeg-turbo takes any length.
  Bytes lenient_payload();
  // Entropy-coded data with the marker that ends it, which next_marker() then gives.
  Bytes scan_data();

  [[nodiscard]] Bytes rest() const { return file_.subspan(at_); }
  [[nodiscard]] size_t junk_bytes() const { return junk_bytes_; }

 private:
  // The place of the next 0xFF that a marker's code follows, or the file's size.
  [[nodiscard]] size_t find_marker(size_t from) const;
  [[nodiscard]] size_t length_field() const;
  Bytes take_payload(size_t length);

  Bytes file_;
  size_t at_;
  size_t junk_bytes_ = 0;
};

}  // namespace pixrush::jpeg
