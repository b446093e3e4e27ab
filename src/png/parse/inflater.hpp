#pragma once

#include <zlib.h>

#include <array>
#include <new>

#include "core/bytes.hpp"

namespace pixrush::png {

// zlib on a whole stream, whose content comes out in pieces.
class Inflater {
 public:
  // The stream is no longer than a chunk can be.
  explicit Inflater(Bytes deflated) {
    if (inflateInit(&stream_) != Z_OK) {
      throw std::bad_alloc();
    }
    stream_.next_in = deflated.data();
    stream_.avail_in = static_cast<uInt>(deflated.size());
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // The next bytes, which last until the next call.
  Bytes take() {
    stream_.next_out = piece_.data();
    stream_.avail_out = piece_.size();
    status_ = inflate(&stream_, Z_NO_FLUSH);
    return Bytes(piece_).first(piece_.size() - stream_.avail_out);
  }

  // Not after the end, damage, or all that was given.
  [[nodiscard]] bool may_have_more() const { return status_ == Z_OK; }
  [[nodiscard]] bool has_ended() const { return status_ == Z_STREAM_END; }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
  std::array<u8, 16 << 10> piece_{};
};

}  // namespace pixrush::png
