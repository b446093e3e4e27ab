// Splitting a Motion JPEG stream into the files that a decode takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "pixrush/export.h"

namespace pixrush {

struct MjpegFrame {
  std::vector<std::uint8_t> bytes;  ///< A whole JPEG file, for `Source::memory`.
  std::uint64_t index = 0;          ///< The index in the stream, counting dropped frames.
};

/// Finds the frames of one stream, for one thread at a time. The splitter skips whatever lies
/// between frames, such as HTTP's multipart headers. A truncated frame is dropped without affecting
/// the others, unless it lacks only the last byte of its end marker, in which case it is kept. A
/// tables-only stream is not a frame: its tables are put before each later frame that needs them.
class PIXRUSH_API MjpegSplitter {
 public:
  static constexpr std::size_t kDefaultMaxFrameBytes = std::size_t{64} << 20;

  /// A frame longer than `max_frame_bytes` is dropped, which bounds the memory held. Throws
  /// `invalid_argument` for 0.
  explicit MjpegSplitter(std::size_t max_frame_bytes = kDefaultMaxFrameBytes);
  MjpegSplitter(MjpegSplitter&& other) noexcept;
  MjpegSplitter& operator=(MjpegSplitter&& other) noexcept;
  MjpegSplitter(const MjpegSplitter&) = delete;
  MjpegSplitter& operator=(const MjpegSplitter&) = delete;
  ~MjpegSplitter();

  /// Takes the stream's next bytes, however few, and returns the frames that they complete.
  std::vector<MjpegFrame> feed(std::span<const std::uint8_t> bytes);
  /// Ends the stream, and drops an incomplete frame. Returns any whole frames that had seemed to be
  /// part of the incomplete frame's headers. Another stream may follow, and the indices and
  /// `dropped()` continue to count.
  std::vector<MjpegFrame> finish();

  /// Returns the number of frames that were truncated or too long.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace pixrush
