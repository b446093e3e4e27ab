// Reads a codestream as a sequence of marker segments (ITU-T T.800 A.1).
#pragma once

#include "core/snapshot.hpp"

namespace pixrush::jpeg2000 {

namespace marker {
constexpr u32 kCod = 0xFF52;
constexpr u32 kCoc = 0xFF53;
constexpr u32 kTlm = 0xFF55;
constexpr u32 kPlm = 0xFF57;
constexpr u32 kPlt = 0xFF58;
constexpr u32 kPoc = 0xFF5F;
constexpr u32 kPpm = 0xFF60;
constexpr u32 kPpt = 0xFF61;
constexpr u32 kSot = 0xFF90;
constexpr u32 kSop = 0xFF91;
constexpr u32 kEph = 0xFF92;
constexpr u32 kSod = 0xFF93;
constexpr u32 kEoc = 0xFFD9;

constexpr bool has_no_segment(u32 code) { return code >= 0xFF30 && code <= 0xFF3F; }
}  // namespace marker

constexpr size_t kMarkerBytes = 2;

constexpr size_t kSopBytes = 6;

struct Segment {
  u32 code = 0;
  Bytes payload{};  // The bytes after the length field.
};

class SegmentReader {
 public:
  // The reader starts after the SOC marker.
  explicit SegmentReader(Bytes codestream) : codestream_(codestream) {}

  [[nodiscard]] size_t position() const { return at_; }
  [[nodiscard]] Bytes rest() const { return codestream_.subspan(at_); }
  void move_to(size_t byte) { at_ = byte; }

  [[nodiscard]] u32 peek_marker() const { return big_endian_16(snapshot<2>(rest()), 0); }

  // Throws `truncated` or `malformed`.
  Segment take_segment() {
    const std::array start = snapshot<4>(rest());
    const u32 code = big_endian_16(start, 0);
    const size_t length = marker::has_no_segment(code) ? 0 : big_endian_16(start, 2);
    if (rest().size() >= start.size() &&
        (start[0] != 0xFF || (length < 2 && !marker::has_no_segment(code)))) {
      fail(ErrorKind::malformed, "there is no marker segment at byte ", at_, " of the codestream");
    }
    if (rest().size() < std::max(kMarkerBytes + length, start.size())) {
      fail(ErrorKind::truncated, "the file ends inside a header of the codestream");
    }
    const Bytes segment = rest().subspan(kMarkerBytes, length);
    at_ += kMarkerBytes + length;
    return {code, segment.subspan(std::min<size_t>(length, 2))};
  }

 private:
  Bytes codestream_;
  size_t at_ = kMarkerBytes;
};

}  // namespace pixrush::jpeg2000
