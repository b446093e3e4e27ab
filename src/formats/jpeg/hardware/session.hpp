// The GPU's JPEG units. A build links nvJPEG's way to them, or one that says why there is none.
#pragma once

#include <memory>
#include <span>

#include "core/bytes.hpp"
#include "pixrush/image.hpp"

namespace pixrush::jpeg::hardware {

// A whole file, and interleaved rows of its stored size on the GPU.
struct Order {
  Bytes file;
  ImageView pixels;
};

// For one thread at a time, with its GPU current.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  virtual bool takes(Bytes file) = 0;
  // To `rgb`, `bgr` or `luma`. The units do not wait for the stream's earlier work. If one file
  // fails, this throws for all.
  virtual void enqueue(std::span<const Order> orders, Mode mode, Stream stream) = 0;
};

// On the current GPU. Throws `unsupported` with the reason if there are no units to be had.
std::unique_ptr<Session> open_session();

}  // namespace pixrush::jpeg::hardware
