// What an encoder's kernels tell the host of each image.
#pragma once

#include "core/base.hpp"

namespace pixrush::gpu {

struct FileReport {
  u64 arena_words;  // What the image needs, whether or not it got them.
  u64 file_bytes;   // Likewise, but 0 if the arena was full.
  u64 first_byte;   // Among the files.
  u32 is_written;
  u32 used_bits;  // If samples may exceed the file's precision: those that do, or more, ORed.
};

}  // namespace pixrush::gpu
