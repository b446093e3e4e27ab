// The checks of Limits that every format makes.
#pragma once

#include "core/base.hpp"
#include "core/fail.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

inline void check_pixels(u64 width, u64 height, const Limits& limits) {
  if (width * height > limits.pixels) {
    fail(ErrorKind::too_large, width, " x ", height, " pixels are past the limit of ",
         limits.pixels);
  }
}

// Rejects a large size that the file cannot possibly hold, before the batch allocates memory for
// it. Small images are left to their decoder, which can tell where the data ends.
inline void check_plausible(u64 width, u64 height, u64 file_bytes, u64 max_pixels_per_byte) {
  constexpr u64 kSmallPixels = 4'000'000;
  if (width * height > kSmallPixels && width * height / max_pixels_per_byte > file_bytes) {
    fail(ErrorKind::truncated, "the file's ", file_bytes, " bytes cannot hold ", width, " x ",
         height, " pixels");
  }
}

inline void check_file_bytes(u64 bytes, const Limits& limits) {
  if (bytes > limits.file_bytes) {
    fail(ErrorKind::too_large, "the file is past the limit of ", limits.file_bytes, " bytes");
  }
}

inline void check_metadata_bytes(u64 bytes, const Limits& limits) {
  if (bytes > limits.metadata_bytes) {
    fail(ErrorKind::too_large, "the metadata is past the limit of ", limits.metadata_bytes,
         " bytes");
  }
}

}  // namespace pixrush
