// The code that JPEG's and deflate's Huffman coders share, on the host and the device.
#pragma once

#include "core/base.hpp"

namespace pixrush {

// Moves a tree's deepest leaves up in pairs, until none is deeper than `limit` (T.81 figure K.3).
// `leaves` has the number of leaves at each of `depths` depths. The code stays complete.
template <class Count>
PIXRUSH_HOST_DEVICE void limit_depth(Count* leaves, u32 depths, u32 limit) {
  for (u32 depth = depths - 1; depth > limit; --depth) {
    while (leaves[depth] > 0) {
      u32 shallower = depth - 2;
      while (leaves[shallower] == 0) {
        --shallower;
      }
      leaves[depth] -= 2;
      leaves[depth - 1] += 1;
      leaves[shallower + 1] += 2;
      leaves[shallower] -= 1;
    }
  }
}

}  // namespace pixrush
