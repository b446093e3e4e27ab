#include "cli/formats/jpeg/layout.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::cli {
namespace {

namespace marker = jpeg::marker;

void add_segment(int code, Bytes payload, JpegLayout& layout) {
  constexpr size_t kSizeEnd = 5;
  if (marker::is_metadata(code)) {
    layout.metadata.push_back({code, payload});
  } else if (marker::starts_frame_header(code) && payload.size() > kSizeEnd && layout.width == 0) {
    layout.height = big_endian_16(payload, 1);
    layout.width = big_endian_16(payload, 3);
  }
  layout.has_scan = layout.has_scan || (code == marker::kSos && layout.width > 0);
}

// A standalone file may have junk and further SOI and EOI markers before its frame header. Within
// other data, such bytes show that the start was a false match.
JpegLayout read_layout(Bytes file, bool is_within_other_data) {
  constexpr size_t kMarkerBytes = 2;
  JpegLayout layout;
  jpeg::SegmentReader reader(file, std::min(file.size(), kMarkerBytes));
  size_t unread_bytes = 0;
  const std::optional<Error> damage = failure_of([&] {
    for (int code = 0; (code = reader.next_marker()) != marker::kEndOfFile;) {
      const bool is_boundary = code == marker::kSoi || code == marker::kEoi;
      const bool is_false_start =
          is_within_other_data && layout.width == 0 && (is_boundary || reader.junk_bytes() > 0);
      if (is_false_start || (is_boundary && layout.width > 0)) {
        unread_bytes = reader.rest().size() + (code == marker::kEoi ? 0 : kMarkerBytes);
        return;
      }
      if (!is_boundary && code >= marker::kSof0 && !marker::is_restart(code)) {
        add_segment(code, reader.lenient_payload(), layout);
      }
    }
  });
  // After damage before the first scan, the remaining bytes may hold another picture. After later
  // damage, they belong to this picture.
  unread_bytes = damage && !layout.has_scan ? reader.rest().size() : unread_bytes;
  layout.picture = file.first(file.size() - unread_bytes);
  layout.trailer = file.last(unread_bytes);
  return layout;
}

}  // namespace

Bytes JpegLayout::find(int code, std::string_view label) const {
  const auto found = std::ranges::find_if(metadata, [&](const Segment& segment) {
    return segment.code == code && as_text(segment.payload).starts_with(label);
  });
  return found == metadata.end() ? Bytes() : found->payload.subspan(label.size());
}

JpegLayout layout_of(Bytes file) { return read_layout(file, false); }

JpegLayout find_jpeg(Bytes data) {
  const std::string_view text = as_text(data);
  // A false match may declare a segment that covers a real picture, so the search continues right
  // after the match. The budget bounds the work for data that is full of false matches.
  size_t budget_bytes = 4 * data.size() + kMiB;
  for (size_t at = 0; (at = text.find("\xD8\xFF", at + 1)) != std::string_view::npos;) {
    JpegLayout layout = read_layout(data.subspan(at - 1), true);
    if (layout.has_scan) {
      return layout;
    }
    const size_t spent_bytes = std::min(budget_bytes, layout.picture.size());
    budget_bytes -= spent_bytes;
    at += layout.picture.size() - spent_bytes;
  }
  return {};
}

}  // namespace pixrush::cli
