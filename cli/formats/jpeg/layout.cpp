#include "cli/formats/jpeg/layout.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::cli {
namespace {

namespace marker = jpeg::marker;

void add_segment(int code, Bytes payload, JpegOutline& outline) {
  constexpr size_t kSizeEnd = 5;
  if (marker::is_metadata(code)) {
    outline.metadata.push_back({code, payload});
  } else if (marker::starts_frame_header(code) && payload.size() > kSizeEnd && outline.width == 0) {
    outline.height = big_endian_16(payload, 1);
    outline.width = big_endian_16(payload, 3);
  }
  outline.has_scan = outline.has_scan || (code == marker::kSos && outline.width > 0);
}

// A whole file may have junk and further start and end markers before its frame. Within other
// data, those show that the bytes only looked like the start of a picture.
JpegOutline read_outline(Bytes file, bool is_within_other_data) {
  constexpr size_t kMarkerBytes = 2;
  JpegOutline outline;
  jpeg::SegmentReader reader(file, std::min(file.size(), kMarkerBytes));
  size_t unread_bytes = 0;
  const std::optional<Error> damage = failure_of([&] {
    for (int code = 0; (code = reader.next_marker()) != marker::kEndOfFile;) {
      const bool is_boundary = code == marker::kSoi || code == marker::kEoi;
      const bool is_false_start =
          is_within_other_data && outline.width == 0 && (is_boundary || reader.junk_bytes() > 0);
      if (is_false_start || (is_boundary && outline.width > 0)) {
        unread_bytes = reader.rest().size() + (code == marker::kEoi ? 0 : kMarkerBytes);
        return;
      }
      if (!is_boundary && code >= marker::kSof0 && !marker::is_restart(code)) {
        add_segment(code, reader.lenient_payload(), outline);
      }
    }
  });
  // After damage before the first scan, the rest may hold another picture. After later damage, the
  // rest belongs to this one.
  unread_bytes = damage && !outline.has_scan ? reader.rest().size() : unread_bytes;
  outline.picture = file.first(file.size() - unread_bytes);
  outline.trailer = file.last(unread_bytes);
  return outline;
}

}  // namespace

Bytes JpegOutline::find(int code, std::string_view label) const {
  const auto found = std::ranges::find_if(metadata, [&](const Segment& segment) {
    return segment.code == code && as_text(segment.payload).starts_with(label);
  });
  return found == metadata.end() ? Bytes() : found->payload.subspan(label.size());
}

JpegOutline outline_of(Bytes file) { return read_outline(file, false); }

JpegOutline find_jpeg(Bytes data) {
  const std::string_view text = as_text(data);
  // A false start may claim a segment that covers a true one, so the search goes on right after
  // it. This bounds the work that data made of false starts can cause.
  size_t budget_bytes = 4 * data.size() + kMiB;
  for (size_t at = 0; (at = text.find("\xD8\xFF", at + 1)) != std::string_view::npos;) {
    JpegOutline outline = read_outline(data.subspan(at - 1), true);
    if (outline.has_scan) {
      return outline;
    }
    const size_t spent_bytes = std::min(budget_bytes, outline.picture.size());
    budget_bytes -= spent_bytes;
    at += outline.picture.size() - spent_bytes;
  }
  return {};
}

}  // namespace pixrush::cli
