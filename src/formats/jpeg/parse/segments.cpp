#include "formats/jpeg/parse/segments.hpp"

#include "core/fail.hpp"
#include "core/snapshot.hpp"

namespace pixrush::jpeg {
namespace {

constexpr std::string_view kDnlPrefix{"\xFF\xDC\0\4", 4};  // The marker and its length.
constexpr size_t kStrideBytes = 128;

// Returns whether the stride has a 0xFF without a stuffed zero after it. Compilers turn this into a
// few vector instructions, and scans have too many 0xFF bytes to stop at each.
bool may_hold_marker(const u8* stride) {
  u8 found = 0;
  for (size_t i = 0; i < kStrideBytes; ++i) {
    found |= stride[i + 1] & (stride[i] == 0xFF ? 0xFF : 0);
  }
  return found != 0;
}

}  // namespace

size_t SegmentReader::find_marker(size_t from) const {
  constexpr size_t kAheadBytes = 2048;  // The processor's own prefetching stops at each page.
  for (size_t at = from; at + 1 < file_.size();) {
    for (const size_t end = std::min(at + kStrideBytes, file_.size() - 1); at < end; ++at) {
      if (file_[at] == 0xFF && file_[at + 1] != 0 && file_[at + 1] != 0xFF) {
        return at;
      }
    }
    for (; at + kStrideBytes < file_.size() && !may_hold_marker(&file_[at]); at += kStrideBytes) {
      __builtin_prefetch(&file_[std::min(at + kAheadBytes, file_.size() - 1)]);
      __builtin_prefetch(&file_[std::min(at + kAheadBytes + kStrideBytes / 2, file_.size() - 1)]);
    }
  }
  return file_.size();
}

int SegmentReader::next_marker() {
  const size_t found = find_marker(at_);
  size_t junk_end = found;
  while (junk_end > at_ && file_[junk_end - 1] == 0xFF) {
    --junk_end;
  }
  junk_bytes_ += junk_end - at_;
  at_ = std::min(found + 2, file_.size());
  return found == file_.size() ? marker::kEndOfFile : snapshot<1>(file_.subspan(found + 1))[0];
}

size_t SegmentReader::length_field() const {
  const size_t length = big_endian_16(snapshot<2>(rest()), 0);
  if (rest().size() < std::max<size_t>(length, 2)) {
    fail(ErrorKind::truncated, "the file ends inside the segment that starts at byte ", at_ - 2);
  }
  return length;
}

Bytes SegmentReader::take_payload(size_t length) {
  const Bytes payload = file_.subspan(at_ + 2, length - 2);
  at_ += length;
  return payload;
}

Bytes SegmentReader::payload() {
  const size_t length = length_field();
  if (length < 2) {
    fail(ErrorKind::malformed, "the segment at byte ", at_ - 2, " has length ", length);
  }
  return take_payload(length);
}

Bytes SegmentReader::lenient_payload() { return take_payload(std::max<size_t>(length_field(), 2)); }

Bytes SegmentReader::scan_data() {
  const size_t start = at_;
  at_ = find_marker(at_);
  while (at_ < file_.size() && marker::is_restart(file_[at_ + 1])) {
    at_ = find_marker(at_ + 2);
  }
  return file_.subspan(start, std::min(at_ + 2, file_.size()) - start);
}

bool has_dnl_near_end(Bytes file) {
  // Most files end with their EOI marker. In the others, padding or a trailer may follow it.
  constexpr size_t kBytesBeforeEndMarker = 64;
  constexpr size_t kBytesWithTrailer = 4096;
  const size_t searched =
      as_text(file).ends_with("\xFF\xD9") ? kBytesBeforeEndMarker : kBytesWithTrailer;
  return as_text(file.last(std::min(searched, file.size()))).find(kDnlPrefix) !=
         std::string_view::npos;
}

std::optional<int> SegmentReader::read_dnl() {
  constexpr size_t kSegmentBytes = kDnlPrefix.size() + 2;
  const std::array segment = snapshot<kSegmentBytes>(rest());
  const int lines = static_cast<int>(big_endian_16(segment, kDnlPrefix.size()));
  if (rest().size() < kSegmentBytes || !as_text(segment).starts_with(kDnlPrefix) || lines == 0) {
    return std::nullopt;
  }
  next_marker();
  payload();
  return lines;
}

}  // namespace pixrush::jpeg
