// A libjpeg source that presents a file as the parser has understood it: only the image's stream,
// with the true height in the frame header, and with the inherited tables already defined.
#pragma once

#include <array>

#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

class LibjpegSource : private jpeg_source_mgr {
 public:
  // The callback for finding another marker in place of the expected restart marker.
  using Resync = decltype(jpeg_source_mgr::resync_to_restart);

  // Becomes the source of `cinfo`, which must not read after this object is destroyed.
  LibjpegSource(Bytes file, const Header& header, Resync resync, j_decompress_ptr cinfo);
  LibjpegSource(const LibjpegSource&) = delete;
  LibjpegSource& operator=(const LibjpegSource&) = delete;
  ~LibjpegSource() = default;

 private:
  static boolean fill(j_decompress_ptr cinfo);
  static void skip(j_decompress_ptr cinfo, long count);

  std::array<u8, 2> height_;
  std::array<Bytes, 3> buffers_;  // Any buffer may be empty.
  size_t next_buffer_ = 0;
};

}  // namespace pixrush::jpeg
