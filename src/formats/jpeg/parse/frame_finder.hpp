// Finds complete JPEG files in a stream.
//
// An SOI marker within a frame's segment may belong to a thumbnail, or to the next frame if this
// frame was truncated, and only later bytes tell which. So each SOI begins a candidate, and all
// candidates follow the stream's markers in parallel. No byte is searched twice.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/mjpeg.hpp"

namespace pixrush::jpeg {

class FrameFinder {
 public:
  // Tells whether a frame without an EOI marker has all of its MCUs.
  using CompletenessTest = std::function<bool(Bytes frame)>;

  FrameFinder(size_t max_frame_bytes, CompletenessTest is_complete)
      : max_frame_bytes_(max_frame_bytes), is_complete_(std::move(is_complete)) {}

  std::vector<MjpegFrame> feed(Bytes bytes);
  std::vector<MjpegFrame> finish();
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
    // Whether it was tested for lacking only its last byte. One test for each candidate bounds the
    // work.
    bool was_tested = false;
    int first_code = 0;
    int code = 0;               // The marker code of the latest segment.
    std::optional<u64> size{};  // The offset of the height and width.

    [[nodiscard]] bool is_open() const { return state == State::open; }
    [[nodiscard]] bool is_in_metadata(u64 offset) const;
  };

  void search();
  void on_soi(u64 offset);
  void on_segment(u64 offset, int code);
  void read_segment(Candidate& candidate, u64 offset, int code);
  void on_eoi(u64 offset, u64 marker_bytes);
  void end_tables_only(Candidate& candidate, u64 offset);
  // Unless `is_likely` is set, the frame is tested even if all earlier frames lacked their last
  // byte.
  void end_if_last_byte_is_missing(u64 offset, bool is_likely);
  void end_before_padding(u64 offset);
  [[nodiscard]] bool is_thumbnail(const Candidate& inner, u64 inner_end,
                                  const Candidate& outer) const;
  [[nodiscard]] bool is_junk(u64 from, u64 to) const;
  void truncate_oversized(u64 end_offset);
  void emit_finished();
  void keep_tables(Bytes stream);
  // Returns the candidate's bytes, preceded by the tables that it inherits.
  [[nodiscard]] std::vector<u8> file_of(const Candidate& candidate, u64 end) const;

  [[nodiscard]] Bytes between(u64 from, u64 to) const {
    return Bytes(buffer_).subspan(from - base_, to - from);
  }
  [[nodiscard]] u32 big_endian_at(u64 offset, size_t bytes) const;

  size_t max_frame_bytes_;
  CompletenessTest is_complete_;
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
