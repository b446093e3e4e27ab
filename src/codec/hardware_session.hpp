// The interface to a GPU's fixed-function decoder, which the engine `hardware` uses.
#pragma once

#include <span>
#include <string>

#include "codec/decoder.hpp"

namespace pixrush::codec {

// A whole file, and interleaved rows of its stored size on the GPU.
struct HardwareInput {
  Bytes file;
  ImageView pixels;
};

// One thread at a time may use a session, with the session's GPU current.
class HardwareSession {
 public:
  HardwareSession() = default;
  HardwareSession(const HardwareSession&) = delete;
  HardwareSession& operator=(const HardwareSession&) = delete;
  virtual ~HardwareSession() = default;

  // Returns the part of a file that the hardware may be given, and sets the image's warning. The
  // driver parses the file again and writes a picture of the size that it finds, so `file` must be
  // memory that cannot change. Throws unless the file still holds just the picture of `image`.
  // Unlike the other methods, this one is thread-safe.
  virtual Bytes check(Bytes file, const ParsedImage& image, const pixel::Target& target,
                      const Limits& limits, std::string& warning) const = 0;
  // Asks the driver about a file that check() has passed.
  virtual bool takes(Bytes file) = 0;
  // Decodes to `rgb`, `bgr` or `luma`. The hardware does not wait for the stream's earlier work. If
  // one file fails, this throws for all.
  virtual void enqueue(std::span<const HardwareInput> inputs, Mode mode, Stream stream) = 0;
};

}  // namespace pixrush::codec
