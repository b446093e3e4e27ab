#pragma once

#include <algorithm>

#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"
#include "support/pixels.hpp"

namespace pixrush::test {

// A buffer that the caller owns, in host or GPU memory.
class Buffer {
 public:
  Buffer(gpu::MemoryKind kind, const File& content)
      : memory_(gpu::allocate(kind, content.size())), bytes_(content.size()) {
    copy({data(), content.data(), bytes_});
  }
  Buffer(gpu::MemoryKind kind, size_t bytes, u8 fill) : Buffer(kind, File(bytes, fill)) {}

  [[nodiscard]] u8* data() const { return memory_.get(); }
  [[nodiscard]] File content() const {
    File bytes(bytes_);
    copy({bytes.data(), data(), bytes_});
    return bytes;
  }

 private:
  static void copy(const gpu::Copy& what) {
    gpu::OwnedStream owned_stream;
    gpu::driver::copy({&what, 1}, owned_stream.get());
    owned_stream.drain();
  }

  gpu::Allocation memory_;
  size_t bytes_;
};

}  // namespace pixrush::test
