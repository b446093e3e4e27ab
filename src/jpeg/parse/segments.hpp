// A JPEG file as a sequence of markers (T.81 B.1).
#pragma once

#include "core/bytes.hpp"

namespace pixrush::jpeg {

namespace marker {
constexpr int kEndOfFile = -1;
constexpr int kTem = 0x01;
constexpr int kSof0 = 0xC0;
constexpr int kDht = 0xC4;
constexpr int kDac = 0xCC;
constexpr int kSof15 = 0xCF;
constexpr int kRst0 = 0xD0;
constexpr int kRst7 = 0xD7;
constexpr int kSoi = 0xD8;
constexpr int kEoi = 0xD9;
constexpr int kSos = 0xDA;
constexpr int kDqt = 0xDB;
constexpr int kDnl = 0xDC;
constexpr int kDri = 0xDD;
constexpr int kDhp = 0xDE;
constexpr int kApp0 = 0xE0;
constexpr int kApp15 = 0xEF;
constexpr int kSofJpegLs = 0xF7;
constexpr int kJpegLsParameters = 0xF8;
constexpr int kCom = 0xFE;

constexpr bool is_restart(int code) { return code >= kRst0 && code <= kRst7; }
}  // namespace marker

class SegmentReader {
 public:
  // Starts after the file's first marker.
  explicit SegmentReader(Bytes file) : file_(file) {}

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

  Bytes file_;
  size_t at_ = 2;
  size_t junk_bytes_ = 0;
};

}  // namespace pixrush::jpeg
