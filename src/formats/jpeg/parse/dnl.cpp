#include "formats/jpeg/parse/dnl.hpp"

#include <algorithm>

#include "core/snapshot.hpp"

namespace pixrush::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDnlPrefix = "\xFF\xDC\0\4"sv;  // The marker and its length.

}  // namespace

bool has_dnl_near_end(Bytes file) {
  // Padding or a trailer may follow the end marker.
  constexpr size_t kBytesWithTrailer = 4096;
  const size_t searched =
      as_text(file).ends_with("\xFF\xD9") ? kBytesBeforeEndMarker : kBytesWithTrailer;
  return as_text(file.last(std::min(searched, file.size()))).find(kDnlPrefix) !=
         std::string_view::npos;
}

std::optional<int> read_dnl(SegmentReader& reader) {
  constexpr size_t kSegmentBytes = kDnlPrefix.size() + 2;
  const std::array segment = snapshot<kSegmentBytes>(reader.rest());
  const int lines = static_cast<int>(big_endian_16(segment, kDnlPrefix.size()));
  if (reader.rest().size() < kSegmentBytes || !as_text(segment).starts_with(kDnlPrefix) ||
      lines == 0) {
    return std::nullopt;
  }
  reader.next_marker();
  reader.payload();
  return lines;
}

}  // namespace pixrush::jpeg
