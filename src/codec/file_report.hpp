// What an encoder's kernels tell the host of each image.
#pragma once

#include "core/base.hpp"

namespace pixrush::codec {

struct FileReport {
  u64 arena_words;  // The words that the image needs, whether or not it got them.
  u64 file_bytes;   // The size of the file, or 0 if the arena was full.
  u64 first_byte;   // The file's offset in the buffer of files.
  u32 is_written;
  // If samples may exceed the file's precision, this is the OR of at least all that do.
  u32 used_bits;
};

}  // namespace pixrush::codec
