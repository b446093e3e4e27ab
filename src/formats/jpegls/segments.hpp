// The marker segments of a JPEG-LS file (ITU-T T.87, annex C).
#pragma once

#include <optional>

#include "core/snapshot.hpp"

namespace pixrush::jpegls {

namespace marker {
constexpr int kRst0 = 0xD0;
constexpr int kRst7 = 0xD7;
constexpr int kEoi = 0xD9;
constexpr int kSos = 0xDA;
constexpr int kDri = 0xDD;
constexpr int kApp0 = 0xE0;
constexpr int kApp15 = 0xEF;
constexpr int kSof55 = 0xF7;
constexpr int kLse = 0xF8;
constexpr int kCom = 0xFE;
}  // namespace marker

constexpr std::string_view kStartMarker = "\xFF\xD8";

struct Segment {
  int code = 0;
  Bytes payload{};  // This is shorter than declared if the file is cut.
};

// Removes the first segment from `rest`. Returns nothing if no marker comes next. The second start
// marker of a SPIFF file lies within the last entry of its directory.
inline std::optional<Segment> take_segment(Bytes& rest) {
  while (as_text(rest).starts_with("\xFF\xFF")) {
    rest = rest.subspan(1);
  }
  const std::array start = snapshot<4>(rest);
  if (rest.size() < 2 || start[0] != 0xFF) {
    return std::nullopt;
  }
  const size_t length = start[1] == marker::kEoi ? 0 : std::max(big_endian_16(start, 2), 2U);
  const Bytes whole = rest.first(std::min(2 + length, rest.size()));
  rest = rest.subspan(whole.size());
  return Segment{start[1], whole.subspan(std::min(start.size(), whole.size()))};
}

}  // namespace pixrush::jpegls
