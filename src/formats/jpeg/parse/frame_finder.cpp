#include "formats/jpeg/parse/frame_finder.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/parse/shared_tables.hpp"

namespace pixrush::jpeg {
namespace {

// It bounds the work for each marker. Real streams have three at most, or one for each small frame
// within the length that a cut segment claims.
constexpr size_t kMaxCandidates = 64;
constexpr size_t kMarkerBytes = 2;
constexpr size_t kLengthBytes = 2;
// All 12 tables that a file can have take under 3 KB. Many frames may each get a copy.
constexpr size_t kMaxTablesBytes = 8 << 10;
// Testing a frame takes nearly as long as decoding it on the CPU. A stream with this many short
// frames in a row comes from a camera that writes them so, and its further ones are not tested.
constexpr int kShortFramesToTest = 8;

using marker::is_metadata;

// Of the others, only the start and the end matter here.
bool starts_segment(int code) {
  return code >= marker::kSof0 && code != 0xFF && (code < marker::kRst0 || code > marker::kEoi);
}

}  // namespace

bool FrameFinder::Candidate::is_in_metadata(u64 place) const {
  return is_open() && is_metadata(code) && place >= payload && place < next;
}

std::vector<MjpegFrame> FrameFinder::feed(Bytes bytes) {
  while (!bytes.empty()) {
    const Bytes slice = bytes.first(std::min(bytes.size(), kMiB));
    bytes = bytes.subspan(slice.size());
    buffer_.insert(buffer_.end(), slice.begin(), slice.end());
    search();
    cut_too_long(cursor_);
    settle();
    // Moving no more bytes than are let go keeps the time linear.
    const u64 kept = candidates_.empty() ? cursor_ : candidates_.front().start;
    if (const size_t spent = kept - base_; 2 * spent >= buffer_.size()) {
      buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(spent));
      base_ = kept;
    }
  }
  return std::exchange(found_, {});
}

std::vector<MjpegFrame> FrameFinder::finish() {
  end_before_padding(base_ + buffer_.size());
  for (Candidate& candidate : candidates_) {
    candidate.state = candidate.is_open() ? Candidate::State::cut : candidate.state;
  }
  settle();
  buffer_ = std::vector<u8>();
  base_ = cursor_ = 0;
  last_size_.reset();
  tables_.clear();
  short_frames_in_row_ = 0;
  return std::exchange(found_, {});
}

// It stops before a marker of which too little has come.
void FrameFinder::search() {
  const std::string_view text = as_text(buffer_);
  size_t at = cursor_ - base_;
  for (; (at = std::min(text.find('\xFF', at), text.size())) + 1 < text.size(); ++at) {
    const int code = buffer_[at + 1];
    if (marker::is_reserved(code)) {
      end_if_last_byte_is_missing(base_ + at, true);
    }
    if (code != marker::kSoi && code != marker::kEoi && !starts_segment(code)) {
      continue;
    }
    const size_t more_bytes = code == marker::kSoi ? 1 : kLengthBytes;
    if (code != marker::kEoi && at + kMarkerBytes + more_bytes > text.size()) {
      break;
    }
    const u64 place = base_ + at;
    if (code == marker::kSoi) {
      end_before_padding(place);
    }
    cut_too_long(place + kMarkerBytes);
    if (code == marker::kSoi) {
      begin(place);
    } else if (code == marker::kEoi) {
      end(place, kMarkerBytes);
    } else {
      follow(place, code);
    }
    settle();
  }
  cursor_ = base_ + at;
}

void FrameFinder::begin(u64 place) {
  const u64 after = place + kMarkerBytes;
  Candidate fresh{.start = place, .payload = after, .next = after, .counts = true};
  fresh.follows_cut = std::ranges::count_if(candidates_, &Candidate::is_open) > 1;
  for (Candidate& older : candidates_) {
    fresh.counts = fresh.counts && !older.is_in_metadata(place);
    if (older.is_open() && place >= older.next) {
      older.state = Candidate::State::cut;
      // A start marker that another follows at once is doubled, and no frame of its own.
      older.counts = older.counts && (older.code != 0 || place > older.next);
    }
  }
  if (number_at(after, 1) != 0xFF) {
    return;
  }
  if (candidates_.size() >= kMaxCandidates) {
    const auto other = std::ranges::find_if(candidates_ | std::views::drop(1), &Candidate::is_open);
    if (other != candidates_.end()) {
      candidates_.erase(other);
    } else {
      candidates_.front().state = Candidate::State::cut;
    }
  }
  candidates_.push_back(fresh);
}

void FrameFinder::follow(u64 place, int code) {
  bool is_youngest = true;
  for (size_t i = candidates_.size(); i-- > 0;) {
    Candidate& candidate = candidates_[i];
    if (!candidate.is_open()) {
      continue;
    }
    if (place >= candidate.next) {
      const bool has_gap = is_junk(candidate.next, place);
      candidate.met_junk = candidate.met_junk || (has_gap && candidate.code != marker::kSos);
      if (is_youngest && !has_gap) {
        // Its last segment was all there, so whatever began in that was part of it.
        candidates_.resize(i + 1);
      }
      const auto holds_it = [&](const Candidate& older) { return older.is_in_metadata(place); };
      read_segment(candidate, place, code);
      candidate.counts =
          candidate.counts || (is_youngest && candidate.is_open() && !candidate.met_junk &&
                               std::ranges::none_of(std::span(candidates_).first(i), holds_it));
    }
    is_youngest = false;
  }
}

void FrameFinder::read_segment(Candidate& candidate, u64 place, int code) {
  constexpr size_t kSizeAt = 1;
  constexpr size_t kMinFrameHeaderBytes = kLengthBytes + 6;
  const size_t length = number_at(place + kMarkerBytes, kLengthBytes);
  const bool is_header = marker::starts_frame_header(code);
  if (length < (is_header ? kMinFrameHeaderBytes : kLengthBytes) || (is_header && candidate.size) ||
      (code == marker::kSos && !candidate.size)) {
    candidate.state = Candidate::State::cut;
    return;
  }
  candidate.first_code = candidate.first_code == 0 ? code : candidate.first_code;
  candidate.code = code;
  candidate.payload = place + kMarkerBytes + kLengthBytes;
  candidate.next = place + kMarkerBytes + length;
  candidate.has_scan = candidate.has_scan || code == marker::kSos;
  candidate.has_quantizers |= code == marker::kDqt && length > kLengthBytes;
  candidate.has_huffman_tables |= code == marker::kDht && length > kLengthBytes;
  if (is_header) {
    candidate.size = candidate.payload + kSizeAt;
  }
}

// `place` has 0xFF, and what follows is no part of a frame. A frame that was cut just after a data
// byte of 0xFF looks the same, so only the pixel data can tell.
void FrameFinder::end_if_last_byte_is_missing(u64 place, bool is_likely) {
  cut_too_long(place + 1);
  settle();  // The test needs any tables that a candidate has held back until now.
  auto youngest_first = candidates_ | std::views::reverse;
  const auto frame = std::ranges::find_if(youngest_first, &Candidate::is_open);
  if (frame == youngest_first.end() ||
      (frame->code != marker::kSos && frame->code != marker::kDnl) || place < frame->next ||
      std::exchange(frame->was_tested, true)) {
    return;
  }
  if ((is_likely && short_frames_in_row_ >= kShortFramesToTest) ||
      is_whole_(file_of(*frame, place + 1))) {
    end(place, 1);
    settle();
  }
}

// Another frame or the stream's end is at `place`. Zeros may pad the frame before it, and the first
// of them makes the 0xFF of its end marker look like data. Headers may follow the zeros.
void FrameFinder::end_before_padding(u64 place) {
  cut_too_long(place);
  const auto first_open = std::ranges::find_if(candidates_, &Candidate::is_open);
  if (first_open != candidates_.end()) {
    const std::string_view text = as_text(between(first_open->start, place));
    if (const size_t last = text.rfind('\xFF'); last != std::string_view::npos) {
      end_if_last_byte_is_missing(first_open->start + last, last == text.find_last_not_of('\0'));
    }
  }
}

// A stream of tables alone (T.81 B.5) belongs to the frames after it. A damaged one would spoil
// them, so it counts as a frame that was cut.
void FrameFinder::end_tables_only(Candidate& candidate, u64 place) {
  const u64 after = place + kMarkerBytes;
  if (!candidate.size && (candidate.has_quantizers || candidate.has_huffman_tables) &&
      candidate.counts && !candidate.met_junk && !is_junk(candidate.next, place) &&
      after - candidate.start <= kMaxTablesBytes &&
      !failure_of([&] { parse_shared_tables(between(candidate.start, after)); })) {
    candidate.state = Candidate::State::tables_only;
    candidate.next = after;
  }
}

void FrameFinder::end(u64 place, u64 marker_bytes) {
  // Of those that end here the youngest is the frame, and the others were cut and fell into step
  // with it. That is unless it looks more like two stray bytes in the other's segment.
  Candidate* frame = nullptr;
  for (Candidate& candidate : candidates_) {
    if (candidate.is_open() && place >= candidate.next) {
      const bool starts_well = frame == nullptr || is_metadata(candidate.first_code) ||
                               candidate.first_code == frame->first_code;
      if (candidate.has_scan &&
          (frame == nullptr || frame->met_junk || (starts_well && !candidate.met_junk))) {
        frame = &candidate;
      }
      candidate.state = Candidate::State::cut;
      end_tables_only(candidate, place);
    }
  }
  if (frame == nullptr) {
    return;
  }
  frame->state = Candidate::State::whole;
  frame->next = place + marker_bytes;
  short_frames_in_row_ =
      marker_bytes < kMarkerBytes ? std::min(short_frames_in_row_ + 1, kShortFramesToTest) : 0;
  bool is_part = false;
  for (Candidate& older : std::span(candidates_.data(), frame)) {
    // Nothing but metadata holds a file.
    if (older.is_in_metadata(frame->next - 1) &&
        (frame->start >= older.payload || frame->met_junk)) {
      is_part = is_part || is_thumbnail(*frame, place + kMarkerBytes, older);
    } else if (older.is_open()) {
      older.state = Candidate::State::cut;
    }
  }
  candidates_.resize(frame - candidates_.data() + (is_part ? 0 : 1));
}

// Whether it is one for certain, even if the outer file is cut after it. Otherwise it waits for the
// marker after the segment. `inner_end` counts both bytes of its end marker.
bool FrameFinder::is_thumbnail(const Candidate& inner, u64 inner_end,
                               const Candidate& outer) const {
  if (inner.start < outer.payload) {
    return false;
  }
  const Bytes exif = without_exif_label(between(outer.payload, inner.start));
  if (const ThumbnailClaim claim = claimed_thumbnail(exif);
      claim.start == exif.size() && claim.bytes == inner_end - inner.start) {
    return true;
  }
  return inner_end == outer.next && !inner.follows_cut &&
         number_at(inner.size.value_or(inner.start), sizeof(u32)) != last_size_;
}

// Any number of 0xFF may come before a marker (T.81 B.1.1.2).
bool FrameFinder::is_junk(u64 from, u64 to) const {
  return std::ranges::any_of(between(from, to), [](u8 byte) { return byte != 0xFF; });
}

void FrameFinder::cut_too_long(u64 reach) {
  for (Candidate& candidate : candidates_) {
    if (candidate.is_open() && reach > candidate.start &&
        reach - candidate.start > max_frame_bytes_) {
      candidate.state = Candidate::State::cut;
    }
  }
}

// Hands over those that no open candidate may yet prove to be part of itself.
void FrameFinder::settle() {
  std::erase_if(candidates_, [](const Candidate& candidate) {
    return candidate.state == Candidate::State::cut && !candidate.counts;
  });
  const auto first_open = std::ranges::find_if(candidates_, &Candidate::is_open);
  for (const Candidate& candidate : std::span(candidates_.begin(), first_open)) {
    if (candidate.state == Candidate::State::tables_only) {
      keep_tables(between(candidate.start, candidate.next));
      continue;
    }
    std::vector<u8> file;
    if (candidate.state == Candidate::State::whole) {
      file = file_of(candidate, candidate.next);
      last_size_ = number_at(candidate.size.value_or(candidate.start), sizeof(u32));
    }
    if (!file.empty() && file.size() <= max_frame_bytes_) {
      found_.push_back({std::move(file), next_index_});
    } else {
      ++dropped_;
    }
    ++next_index_;
    tables_are_new_ = false;
  }
  candidates_.erase(candidates_.begin(), first_open);
}

void FrameFinder::keep_tables(Bytes stream) {
  if (!std::exchange(tables_are_new_, true) || tables_.size() + stream.size() > kMaxTablesBytes) {
    tables_.clear();
  }
  tables_.insert(tables_.end(), stream.begin(), stream.end());
}

std::vector<u8> FrameFinder::file_of(const Candidate& candidate, u64 end) const {
  const bool is_abbreviated = !candidate.has_quantizers || !candidate.has_huffman_tables;
  const Bytes tables = tables_are_new_ || is_abbreviated ? tables_ : Bytes();
  const Bytes own = between(candidate.start, end);
  std::vector<u8> file;
  file.reserve(tables.size() + own.size());
  file.insert(file.end(), tables.begin(), tables.end());
  file.insert(file.end(), own.begin(), own.end());
  return file;
}

u32 FrameFinder::number_at(u64 place, size_t bytes) const {
  u32 number = 0;
  for (const u8 byte : between(place, place + bytes)) {
    number = number << 8 | byte;
  }
  return number;
}

}  // namespace pixrush::jpeg
