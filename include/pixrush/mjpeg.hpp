// Motion JPEG: from a stream of bytes to the files that a decode takes.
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
  std::uint64_t index = 0;          ///< Among the stream's frames, counting the dropped ones.
};

/// Finds the frames of one stream, for one thread at a time. It skips whatever lies between them,
/// such as HTTP's multipart headers. A frame that is cut short is dropped, and costs no other.
/// One that lacks only the last byte of its end marker is kept. A tables-only stream is no frame:
/// it is put before each later frame that needs it.
class PIXRUSH_API MjpegSplitter {
 public:
  static constexpr std::size_t kDefaultMaxFrameBytes = std::size_t{64} << 20;

  /// A longer frame is dropped, which bounds the memory held. Throws `invalid_argument` for 0.
  explicit MjpegSplitter(std::size_t max_frame_bytes = kDefaultMaxFrameBytes);
  MjpegSplitter(MjpegSplitter&& other) noexcept;
  MjpegSplitter& operator=(MjpegSplitter&& other) noexcept;
  MjpegSplitter(const MjpegSplitter&) = delete;
  MjpegSplitter& operator=(const MjpegSplitter&) = delete;
  ~MjpegSplitter();

  /// Takes the stream's next bytes, however few, and gives the frames that they complete.
  std::vector<MjpegFrame> feed(std::span<const std::uint8_t> bytes);
  /// Ends the stream, and drops a frame that is incomplete. It gives any whole frames that had
  /// seemed part of that one's headers. Another stream may follow, and the counts go on.
  std::vector<MjpegFrame> finish();

  /// How many frames were cut short or too long.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace pixrush
