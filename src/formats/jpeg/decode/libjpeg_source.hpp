// Shows libjpeg-turbo a file as the parser has understood it: only the picture's own stream, with
// its true height in the frame header, and with the tables that it inherits already defined.
#pragma once

#include <array>

#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

class LibjpegSource : private jpeg_source_mgr {
 public:
  // What the library calls when it finds another marker in place of a restart marker.
  using Resync = decltype(jpeg_source_mgr::resync_to_restart);

  // Becomes the source of `library`, which must not read after this is destroyed.
  LibjpegSource(Bytes file, const Header& header, Resync resync, j_decompress_ptr library);
  LibjpegSource(const LibjpegSource&) = delete;
  LibjpegSource& operator=(const LibjpegSource&) = delete;
  ~LibjpegSource() = default;

 private:
  static boolean fill(j_decompress_ptr library);
  static void skip(j_decompress_ptr library, long count);

  std::array<u8, 2> height_;
  std::array<Bytes, 3> pieces_;  // Any of them may be empty.
  size_t next_piece_ = 0;
};

}  // namespace pixrush::jpeg
