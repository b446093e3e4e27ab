// Emulates the hardware JPEG units. Like the real units, they do not wait for the stream, fail a
// whole batch for one bad file, and reject large images. Their pixels are libjpeg-turbo's.
#include "core/fail.hpp"
#include "core/views.hpp"
#include "emulator/emulator.hpp"
#include "formats/jpeg/hardware/session.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "pixrush/context.hpp"

namespace pixrush::jpeg::hardware {
namespace {

class EmulatedSession : public Session {
 public:
  bool takes(Bytes file) override {
    constexpr int kMaxSide = 16384;
    const pixel::StoredImage stored = parse(file, {}).stored;
    return std::max(stored.width, stored.height) <= kMaxSide;
  }

  void enqueue(std::span<const codec::HardwareInput> inputs, Mode mode,
               Stream /*stream*/) override {
    for (const auto& [file, pixels] : inputs) {
      copy_pixels(
          {pixels, cpu_.decode(Source::memory(file), {.mode = mode, .orient = false}).view()});
    }
  }

 private:
  Context cpu_{{.device = Device::cpu(), .threads = 1}};
};

}  // namespace

std::unique_ptr<codec::HardwareSession> open_session() {
  if (!emulator::settings().has_jpeg_units) {
    fail(ErrorKind::unsupported, "this GPU has no JPEG units");
  }
  return std::make_unique<EmulatedSession>();
}

}  // namespace pixrush::jpeg::hardware
