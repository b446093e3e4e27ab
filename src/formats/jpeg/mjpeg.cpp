#include "pixrush/mjpeg.hpp"

#include "core/fail.hpp"
#include "formats/jpeg/decode/cpu.hpp"
#include "formats/jpeg/parse/frame_finder.hpp"

namespace pixrush {
namespace {

// A frame that cannot be tested counts as not whole.
bool is_whole_frame(Bytes frame) {
  // Each scan takes a pass over the blocks. Cameras write one scan, and other encoders about ten.
  constexpr Limits kLimits{.scans = 32};
  bool is_whole = false;
  failure_of([&] {
    const jpeg::Header header = jpeg::parse(frame, kLimits);
    const u64 pixels = static_cast<u64>(header.stored.width) * header.stored.height;
    CancelToken none;
    is_whole = pixels <= frame.size() * jpeg::kMaxPixelsPerByte &&
               jpeg::has_complete_scans(header, jpeg::Tolerance::none,
                                        TimeLimit(kLimits, pixels, frame.size()), none);
  });
  return is_whole;
}

}  // namespace

class MjpegSplitter::State : public jpeg::FrameFinder {
 public:
  using FrameFinder::FrameFinder;
};

MjpegSplitter::MjpegSplitter(std::size_t max_frame_bytes)
    : state_(std::make_unique<State>(max_frame_bytes, is_whole_frame)) {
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
