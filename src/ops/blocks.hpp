#pragma once

#include <limits>

#include "core/base.hpp"
#include "core/fail.hpp"

namespace pixrush::ops {

// The thread blocks of one image, for a kernel that counts the image's threads in 32 bits.
inline size_t blocks_for(size_t threads, u32 block_threads) {
  if (threads > std::numeric_limits<u32>::max() - block_threads) {
    fail(ErrorKind::too_large, "an image is too large for the cuda engine: it takes ", threads,
         " threads, which are counted in 32 bits");
  }
  return divide_up(threads, block_threads);
}

}  // namespace pixrush::ops
