#pragma once

#include <zlib.h>

#include <array>
#include <new>

#include "core/bytes.hpp"

namespace pixrush::png {

// zlib on a stream that comes and goes in pieces.
class Inflater {
 public:
  Inflater() {
    if (inflateInit(&stream_) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // No more than a chunk can hold.
  void give(Bytes deflated) {
    stream_.next_in = deflated.data();
    stream_.avail_in = static_cast<uInt>(deflated.size());
    status_ = status_ == Z_BUF_ERROR ? Z_OK : status_;
  }
  // The next bytes, which last until the next call. `flush` is zlib's.
  Bytes take(int flush) {
    stream_.next_out = piece_.data();
    stream_.avail_out = piece_.size();
    status_ = inflate(&stream_, flush);
    return Bytes(piece_).first(piece_.size() - stream_.avail_out);
  }

  // Not after the end, damage, or all that was given.
  [[nodiscard]] bool may_have_more() const { return status_ == Z_OK; }
  [[nodiscard]] bool has_ended() const { return status_ == Z_STREAM_END; }
  // After take(Z_BLOCK).
  [[nodiscard]] bool is_before_block() const { return (stream_.data_type & 128) != 0; }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
  std::array<u8, 16 << 10> piece_{};
};

}  // namespace pixrush::png
