// Finds complete JPEG files in a stream.
//
// An SOI marker within a frame's segment may belong to a thumbnail, or to the next frame if this
// frame was truncated, and only later bytes tell which. So each SOI begins a candidate, and all
// candidates follow the stream's markers in parallel. No byte is searched twice.
#include "pixrush/mjpeg.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/decode/cpu.hpp"

namespace pixrush::jpeg {
namespace {

// This limit bounds the work for each marker. Real streams have at most three candidates, or one
// for each small frame within the declared length of a truncated segment.
constexpr size_t kMaxCandidates = 64;
constexpr size_t kMarkerBytes = 2;
constexpr size_t kLengthBytes = 2;
// All 12 tables that a file can have take under 3 KB. Many frames may each get a copy.
constexpr size_t kMaxTablesBytes = 8 << 10;
// Testing a frame takes nearly as long as decoding it on the CPU. If this many frames in a row lack
// their last byte, the camera always writes them so, and further frames are not tested.
constexpr int kShortFramesToTest = 8;

using marker::is_metadata;

// Of the markers without a segment, only SOI and EOI matter here.
bool starts_segment(int code) {
  return code >= marker::kSof0 && code != 0xFF && (code < marker::kRst0 || code > marker::kEoi);
}

// Tests a frame that has no EOI marker. A frame that cannot be tested counts as incomplete.
bool has_all_mcus(Bytes frame) {
  // Each scan takes a pass over the blocks. Cameras write one scan, and other encoders about ten.
  constexpr Limits kLimits{.scans = 32};
  bool is_complete = false;
  failure_of([&] {
    const Header header = parse(frame, kLimits);
    const u64 pixels = static_cast<u64>(header.stored.width) * header.stored.height;
    CancelToken none;
    is_complete =
        pixels <= frame.size() * kMaxPixelsPerByte &&
        has_complete_scans(header, Tolerance::none, TimeLimit(kLimits, pixels, frame.size()), none);
  });
  return is_complete;
}

}  // namespace

class FrameFinder {
 public:
  explicit FrameFinder(size_t max_frame_bytes) : max_frame_bytes_(max_frame_bytes) {}

  std::vector<MjpegFrame> feed(Bytes bytes) {
    while (!bytes.empty()) {
      const Bytes slice = bytes.first(std::min(bytes.size(), kMiB));
      bytes = bytes.subspan(slice.size());
      buffer_.insert(buffer_.end(), slice.begin(), slice.end());
      search();
      truncate_oversized(cursor_);
      emit_finished();
      // Moving no more bytes than are discarded keeps the time linear.
      const u64 kept = candidates_.empty() ? cursor_ : candidates_.front().start;
      if (const size_t consumed = kept - base_; 2 * consumed >= buffer_.size()) {
        buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(consumed));
        base_ = kept;
      }
    }
    return std::exchange(found_, {});
  }

  std::vector<MjpegFrame> finish() {
    end_before_padding(base_ + buffer_.size());
    for (Candidate& candidate : candidates_) {
      candidate.state = candidate.is_open() ? Candidate::State::truncated : candidate.state;
    }
    emit_finished();
    buffer_ = std::vector<u8>();
    base_ = cursor_ = 0;
    last_size_.reset();
    tables_.clear();
    short_frames_in_row_ = 0;
    return std::exchange(found_, {});
  }

  [[nodiscard]] u64 dropped() const { return dropped_; }

 private:
  // Offsets count from the first byte of the stream.
  struct Candidate {
    enum class State { open, complete, tables_only, truncated };

    u64 start = 0;
    u64 payload = 0;      // The offset of the latest segment's payload.
    u64 segment_end = 0;  // The end of that segment, or of the file once it is complete.
    State state = State::open;
    // Whether truncation counts as a dropped frame. It does not for thumbnails and stray bytes.
    bool counts_as_frame = false;
    bool follows_truncated = false;  // Whether it starts within two other candidates.
    bool has_junk = false;
    bool has_scan = false;
    bool has_quantizers = false;
    bool has_huffman_tables = false;
    // Whether it was tested for lacking only its last byte. Testing only once bounds the work.
    bool was_tested = false;
    int first_code = 0;
    int code = 0;               // The marker code of the latest segment.
    std::optional<u64> size{};  // The offset of the height and width.

    [[nodiscard]] bool is_open() const { return state == State::open; }
    [[nodiscard]] bool is_in_metadata(u64 offset) const {
      return is_open() && is_metadata(code) && offset >= payload && offset < segment_end;
    }
  };

  // Stops before a marker whose bytes have not all arrived.
  void search() {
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
      const u64 offset = base_ + at;
      if (code == marker::kSoi) {
        end_before_padding(offset);
      }
      truncate_oversized(offset + kMarkerBytes);
      if (code == marker::kSoi) {
        on_soi(offset);
      } else if (code == marker::kEoi) {
        on_eoi(offset, kMarkerBytes);
      } else {
        on_segment(offset, code);
      }
      emit_finished();
    }
    cursor_ = base_ + at;
  }

  void on_soi(u64 offset) {
    const u64 after = offset + kMarkerBytes;
    Candidate newest{
        .start = offset, .payload = after, .segment_end = after, .counts_as_frame = true};
    newest.follows_truncated = std::ranges::count_if(candidates_, &Candidate::is_open) > 1;
    for (Candidate& older : candidates_) {
      newest.counts_as_frame = newest.counts_as_frame && !older.is_in_metadata(offset);
      if (older.is_open() && offset >= older.segment_end) {
        older.state = Candidate::State::truncated;
        // An SOI marker directly before another SOI is a duplicate, and not a frame.
        older.counts_as_frame =
            older.counts_as_frame && (older.code != 0 || offset > older.segment_end);
      }
    }
    if (big_endian_at(after, 1) != 0xFF) {
      return;
    }
    if (candidates_.size() >= kMaxCandidates) {
      const auto other =
          std::ranges::find_if(candidates_ | std::views::drop(1), &Candidate::is_open);
      if (other != candidates_.end()) {
        candidates_.erase(other);
      } else {
        candidates_.front().state = Candidate::State::truncated;
      }
    }
    candidates_.push_back(newest);
  }

  void on_segment(u64 offset, int code) {
    bool is_newest = true;
    for (size_t i = candidates_.size(); i-- > 0;) {
      Candidate& candidate = candidates_[i];
      if (!candidate.is_open()) {
        continue;
      }
      if (offset >= candidate.segment_end) {
        const bool has_gap = is_junk(candidate.segment_end, offset);
        candidate.has_junk = candidate.has_junk || (has_gap && candidate.code != marker::kSos);
        if (is_newest && !has_gap) {
          // The candidate's last segment was complete, so it contains those that began inside it.
          candidates_.resize(i + 1);
        }
        const auto contains_marker = [&](const Candidate& older) {
          return older.is_in_metadata(offset);
        };
        read_segment(candidate, offset, code);
        candidate.counts_as_frame =
            candidate.counts_as_frame ||
            (is_newest && candidate.is_open() && !candidate.has_junk &&
             std::ranges::none_of(std::span(candidates_).first(i), contains_marker));
      }
      is_newest = false;
    }
  }

  void read_segment(Candidate& candidate, u64 offset, int code) {
    constexpr size_t kSizeOffset = 1;
    constexpr size_t kMinFrameHeaderBytes = kLengthBytes + 6;
    const size_t length = big_endian_at(offset + kMarkerBytes, kLengthBytes);
    const bool is_header = marker::starts_frame_header(code);
    if (length < (is_header ? kMinFrameHeaderBytes : kLengthBytes) ||
        (is_header && candidate.size) || (code == marker::kSos && !candidate.size)) {
      candidate.state = Candidate::State::truncated;
      return;
    }
    candidate.first_code = candidate.first_code == 0 ? code : candidate.first_code;
    candidate.code = code;
    candidate.payload = offset + kMarkerBytes + kLengthBytes;
    candidate.segment_end = offset + kMarkerBytes + length;
    candidate.has_scan = candidate.has_scan || code == marker::kSos;
    candidate.has_quantizers |= code == marker::kDqt && length > kLengthBytes;
    candidate.has_huffman_tables |= code == marker::kDht && length > kLengthBytes;
    if (is_header) {
      candidate.size = candidate.payload + kSizeOffset;
    }
  }

  void on_eoi(u64 offset, u64 marker_bytes) {
    // The newest candidate that ends here is the frame, and the older ones were truncated and then
    // synchronised with it. The exception is an SOI that looks like two stray bytes in an older
    // candidate's segment.
    Candidate* frame = nullptr;
    for (Candidate& candidate : candidates_) {
      if (candidate.is_open() && offset >= candidate.segment_end) {
        const bool has_plausible_start = frame == nullptr || is_metadata(candidate.first_code) ||
                                         candidate.first_code == frame->first_code;
        if (candidate.has_scan &&
            (frame == nullptr || frame->has_junk || (has_plausible_start && !candidate.has_junk))) {
          frame = &candidate;
        }
        candidate.state = Candidate::State::truncated;
        end_tables_only(candidate, offset);
      }
    }
    if (frame == nullptr) {
      return;
    }
    frame->state = Candidate::State::complete;
    frame->segment_end = offset + marker_bytes;
    short_frames_in_row_ =
        marker_bytes < kMarkerBytes ? std::min(short_frames_in_row_ + 1, kShortFramesToTest) : 0;
    bool is_embedded = false;
    for (Candidate& older : std::span(candidates_.data(), frame)) {
      // Only a metadata segment can contain another file.
      if (older.is_in_metadata(frame->segment_end - 1) &&
          (frame->start >= older.payload || frame->has_junk)) {
        is_embedded = is_embedded || is_thumbnail(*frame, offset + kMarkerBytes, older);
      } else if (older.is_open()) {
        older.state = Candidate::State::truncated;
      }
    }
    candidates_.resize(frame - candidates_.data() + (is_embedded ? 0 : 1));
  }

  // A tables-only stream (T.81 B.5) applies to the frames after it. Damaged tables would corrupt
  // those frames, so they count as a truncated frame instead.
  void end_tables_only(Candidate& candidate, u64 offset) {
    const u64 after = offset + kMarkerBytes;
    if (!candidate.size && (candidate.has_quantizers || candidate.has_huffman_tables) &&
        candidate.counts_as_frame && !candidate.has_junk &&
        !is_junk(candidate.segment_end, offset) && after - candidate.start <= kMaxTablesBytes &&
        !failure_of([&] { parse_shared_tables(between(candidate.start, after)); })) {
      candidate.state = Candidate::State::tables_only;
      candidate.segment_end = after;
    }
  }

  // The byte at `offset` is 0xFF, and what follows is not part of a frame. A frame that was
  // truncated just after a data byte of 0xFF looks the same, so only the entropy-coded data can
  // tell. Unless `is_likely` is set, the frame is tested even if all earlier frames lacked their
  // last byte.
  void end_if_last_byte_is_missing(u64 offset, bool is_likely) {
    truncate_oversized(offset + 1);
    emit_finished();  // The test needs any tables that are not yet emitted.
    auto newest_first = candidates_ | std::views::reverse;
    const auto frame = std::ranges::find_if(newest_first, &Candidate::is_open);
    if (frame == newest_first.end() ||
        (frame->code != marker::kSos && frame->code != marker::kDnl) ||
        offset < frame->segment_end || std::exchange(frame->was_tested, true)) {
      return;
    }
    if ((is_likely && short_frames_in_row_ >= kShortFramesToTest) ||
        has_all_mcus(file_of(*frame, offset + 1))) {
      on_eoi(offset, 1);
      emit_finished();
    }
  }

  // Another frame or the end of the stream is at `offset`. Zeros may pad the previous frame, and
  // the first zero makes the 0xFF of its EOI marker look like data. Headers may follow the zeros.
  void end_before_padding(u64 offset) {
    truncate_oversized(offset);
    const auto first_open = std::ranges::find_if(candidates_, &Candidate::is_open);
    if (first_open != candidates_.end()) {
      const std::string_view text = as_text(between(first_open->start, offset));
      if (const size_t last = text.rfind('\xFF'); last != std::string_view::npos) {
        end_if_last_byte_is_missing(first_open->start + last, last == text.find_last_not_of('\0'));
      }
    }
  }

  // Returns whether `inner` is certainly a thumbnail, even if the outer file is truncated after it.
  // Otherwise the decision waits for the marker after the segment. `inner_end` includes both bytes
  // of the EOI marker.
  [[nodiscard]] bool is_thumbnail(const Candidate& inner, u64 inner_end,
                                  const Candidate& outer) const {
    if (inner.start < outer.payload) {
      return false;
    }
    const Bytes exif = without_exif_identifier(between(outer.payload, inner.start));
    if (const ThumbnailRange declared = declared_thumbnail(exif);
        declared.start == exif.size() && declared.bytes == inner_end - inner.start) {
      return true;
    }
    return inner_end == outer.segment_end && !inner.follows_truncated &&
           big_endian_at(inner.size.value_or(inner.start), sizeof(u32)) != last_size_;
  }

  // Any number of 0xFF fill bytes may precede a marker (T.81 B.1.1.2).
  [[nodiscard]] bool is_junk(u64 from, u64 to) const {
    return std::ranges::any_of(between(from, to), [](u8 byte) { return byte != 0xFF; });
  }

  void truncate_oversized(u64 end_offset) {
    for (Candidate& candidate : candidates_) {
      if (candidate.is_open() && end_offset > candidate.start &&
          end_offset - candidate.start > max_frame_bytes_) {
        candidate.state = Candidate::State::truncated;
      }
    }
  }

  // Emits the finished candidates that cannot still turn out to be part of an open candidate.
  void emit_finished() {
    std::erase_if(candidates_, [](const Candidate& candidate) {
      return candidate.state == Candidate::State::truncated && !candidate.counts_as_frame;
    });
    const auto first_open = std::ranges::find_if(candidates_, &Candidate::is_open);
    for (const Candidate& candidate : std::span(candidates_.begin(), first_open)) {
      if (candidate.state == Candidate::State::tables_only) {
        keep_tables(between(candidate.start, candidate.segment_end));
        continue;
      }
      std::vector<u8> file;
      if (candidate.state == Candidate::State::complete) {
        file = file_of(candidate, candidate.segment_end);
        last_size_ = big_endian_at(candidate.size.value_or(candidate.start), sizeof(u32));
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

  void keep_tables(Bytes stream) {
    if (!std::exchange(tables_are_new_, true) || tables_.size() + stream.size() > kMaxTablesBytes) {
      tables_.clear();
    }
    tables_.insert(tables_.end(), stream.begin(), stream.end());
  }

  // Returns the candidate's bytes, preceded by the tables that it inherits.
  [[nodiscard]] std::vector<u8> file_of(const Candidate& candidate, u64 end) const {
    const bool is_abbreviated = !candidate.has_quantizers || !candidate.has_huffman_tables;
    const Bytes tables = tables_are_new_ || is_abbreviated ? tables_ : Bytes();
    const Bytes frame = between(candidate.start, end);
    std::vector<u8> file;
    file.reserve(tables.size() + frame.size());
    file.insert(file.end(), tables.begin(), tables.end());
    file.insert(file.end(), frame.begin(), frame.end());
    return file;
  }

  [[nodiscard]] Bytes between(u64 from, u64 to) const {
    return Bytes(buffer_).subspan(from - base_, to - from);
  }

  [[nodiscard]] u32 big_endian_at(u64 offset, size_t bytes) const {
    u32 number = 0;
    for (const u8 byte : between(offset, offset + bytes)) {
      number = number << 8 | byte;
    }
    return number;
  }

  size_t max_frame_bytes_;
  std::vector<u8> buffer_;
  u64 base_ = 0;                       // The offset of the buffer's first byte.
  u64 cursor_ = 0;                     // All markers before this offset are processed.
  std::vector<Candidate> candidates_;  // Oldest first.
  std::vector<MjpegFrame> found_;
  std::optional<u32> last_size_;  // The height and width of the last complete frame.
  std::vector<u8> tables_;        // The latest run of tables-only streams.
  bool tables_are_new_ = false;   // Whether no frame has followed the tables.
  int short_frames_in_row_ = 0;   // The number of consecutive frames that lacked their last byte.
  u64 next_index_ = 0;
  u64 dropped_ = 0;
};

}  // namespace pixrush::jpeg

namespace pixrush {

class MjpegSplitter::State : public jpeg::FrameFinder {
 public:
  using FrameFinder::FrameFinder;
};

MjpegSplitter::MjpegSplitter(std::size_t max_frame_bytes)
    : state_(std::make_unique<State>(max_frame_bytes)) {
  if (max_frame_bytes == 0) {
    fail(ErrorKind::invalid_argument, "max_frame_bytes cannot be 0");
  }
}

MjpegSplitter::MjpegSplitter(MjpegSplitter&& other) noexcept = default;
MjpegSplitter& MjpegSplitter::operator=(MjpegSplitter&& other) noexcept = default;
MjpegSplitter::~MjpegSplitter() = default;

std::vector<MjpegFrame> MjpegSplitter::feed(std::span<const std::uint8_t> bytes) {
  return state_->feed(bytes);
}

std::vector<MjpegFrame> MjpegSplitter::finish() { return state_->finish(); }

std::uint64_t MjpegSplitter::dropped() const { return state_->dropped(); }

}  // namespace pixrush
