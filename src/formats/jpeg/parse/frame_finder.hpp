// Finds whole JPEG files in a stream.
//
// A start marker within a frame's segment may be a thumbnail's, or the next frame's if this one was
// cut short, and only later bytes tell which. So each start marker begins a candidate, and all of
// them follow the stream's markers side by side. No byte is searched twice.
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
  // Tells whether a frame without an end marker has all of its picture.
  using WholeTest = std::function<bool(Bytes frame)>;

  FrameFinder(size_t max_frame_bytes, WholeTest is_whole)
      : max_frame_bytes_(max_frame_bytes), is_whole_(std::move(is_whole)) {}

  std::vector<MjpegFrame> feed(Bytes bytes);
  std::vector<MjpegFrame> finish();
  [[nodiscard]] u64 dropped() const { return dropped_; }

 private:
  // Places are counted from the stream's first byte.
  struct Candidate {
    enum class State { open, whole, tables_only, cut };

    u64 start = 0;
    u64 payload = 0;  // Of its latest segment.
    u64 next = 0;     // Where that ends, or the whole file.
    State state = State::open;
    bool counts = false;  // As a dropped frame, if it is cut. Thumbnails and stray bytes do not.
    bool follows_cut = false;  // It starts within two others.
    bool met_junk = false;
    bool has_scan = false;
    bool has_quantizers = false;
    bool has_huffman_tables = false;
    bool was_tested = false;  // For lacking only its last byte. One test for each bounds the work.
    int first_code = 0;
    int code = 0;               // Of its latest segment.
    std::optional<u64> size{};  // The place of its height and width.

    [[nodiscard]] bool is_open() const { return state == State::open; }
    [[nodiscard]] bool is_in_metadata(u64 place) const;
  };

  void search();
  void begin(u64 place);
  void follow(u64 place, int code);
  void read_segment(Candidate& candidate, u64 place, int code);
  void end(u64 place, u64 marker_bytes);
  void end_tables_only(Candidate& candidate, u64 place);
  // Unless it `is_likely` the end, the frame is tested even if those before it were all short.
  void end_if_last_byte_is_missing(u64 place, bool is_likely);
  void end_before_padding(u64 place);
  [[nodiscard]] bool is_thumbnail(const Candidate& inner, u64 inner_end,
                                  const Candidate& outer) const;
  [[nodiscard]] bool is_junk(u64 from, u64 to) const;
  void cut_too_long(u64 reach);
  void settle();
  void keep_tables(Bytes stream);
  // With the tables that it inherits before it.
  [[nodiscard]] std::vector<u8> file_of(const Candidate& candidate, u64 end) const;

  [[nodiscard]] Bytes between(u64 from, u64 to) const {
    return Bytes(buffer_).subspan(from - base_, to - from);
  }
  [[nodiscard]] u32 number_at(u64 place, size_t bytes) const;

  size_t max_frame_bytes_;
  WholeTest is_whole_;
  std::vector<u8> buffer_;
  u64 base_ = 0;                       // The place of the buffer's first byte.
  u64 cursor_ = 0;                     // All markers before it have been followed.
  std::vector<Candidate> candidates_;  // Oldest first.
  std::vector<MjpegFrame> found_;
  std::optional<u32> last_size_;  // The height and width of the last whole frame.
  std::vector<u8> tables_;        // The latest run of tables-only streams.
  bool tables_are_new_ = false;   // Whether no frame has come since them.
  int short_frames_in_row_ = 0;   // Those that lacked their last byte, since one that did not.
  u64 next_index_ = 0;
  u64 dropped_ = 0;
};

}  // namespace pixrush::jpeg
