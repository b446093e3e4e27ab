#include "pixrush/mjpeg.hpp"

#include "core/fail.hpp"
#include "jpeg/parse/frame_finder.hpp"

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
