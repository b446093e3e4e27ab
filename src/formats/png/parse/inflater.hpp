#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "core/bytes.hpp"

namespace pixrush::png {

// Inflates one stream with zlib, a piece at a time.
class Inflater {
 public:
  static constexpr size_t kMaxPieceBytes = 16 << 10;

  // A zlib stream has a header and an Adler-32 around its deflate blocks. A raw stream has neither.
  enum class Wrapper { zlib, raw };

  // `deflated` is the stream or its first part, and is no longer than a chunk can be.
  explicit Inflater(Bytes deflated, Wrapper wrapper = Wrapper::zlib) {
    if (inflateInit2(&stream_, wrapper == Wrapper::zlib ? MAX_WBITS : -MAX_WBITS) != Z_OK) {
      throw std::bad_alloc();
    }
    feed(deflated);
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // Adds the stream's next part, once needs_input() is true.
  void feed(Bytes deflated) {
    stream_.next_in = deflated.data();
    stream_.avail_in = static_cast<uInt>(deflated.size());
    status_ = Z_OK;
  }

  // Returns the next inflated bytes, which are valid until the next call.
  Bytes take(size_t max_bytes = kMaxPieceBytes) {
    const size_t capacity = std::min(max_bytes, piece_.size());
    stream_.next_out = piece_.data();
    stream_.avail_out = capacity;
    status_ = inflate(&stream_, Z_NO_FLUSH);
    if (status_ == Z_MEM_ERROR) {
      throw std::bad_alloc();
    }
    return Bytes(piece_).first(capacity - stream_.avail_out);
  }

  // Returns false after the stream's end or an error, or when all input is used up.
  [[nodiscard]] bool may_have_more() const { return status_ == Z_OK; }
  [[nodiscard]] bool needs_input() const { return status_ == Z_BUF_ERROR; }
  [[nodiscard]] bool has_ended() const { return status_ == Z_STREAM_END; }
  // Returns zlib's error message, if none of the three functions above returns true.
  [[nodiscard]] std::string_view damage() const {
    return stream_.msg != nullptr ? stream_.msg : zError(status_);
  }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
  std::array<u8, kMaxPieceBytes> piece_{};
};

}  // namespace pixrush::png
