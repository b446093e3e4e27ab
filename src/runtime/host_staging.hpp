// The CPU engines reach images on the GPU through a host buffer, one chunk of images at a time.
#pragma once

#include <algorithm>
#include <span>

#include "gpu/memory/pool.hpp"
#include "pixrush/image.hpp"

namespace pixrush {

inline size_t staged_bytes(const ImageView& view) {
  constexpr size_t kAlignment = 64;
  return round_up(view.packed_bytes(), kAlignment);
}

// Splits `things` into chunks that fit one buffer, and calls work(chunk, its bytes) for each.
template <class T, class BytesOf, class Work>
void for_each_chunk(const gpu::Pool& pinned, std::span<T> things, const BytesOf& bytes_of,
                    const Work& work) {
  // This size gives every core several images between two transfers.
  constexpr size_t kMaxStagedBytes = 512 * kMiB;
  const size_t max_bytes = std::min(kMaxStagedBytes, pinned.max_bytes() / 2);
  while (!things.empty()) {
    size_t count = 1;
    size_t bytes = bytes_of(things[0]);
    while (count < things.size() && bytes + bytes_of(things[count]) <= max_bytes) {
      bytes += bytes_of(things[count++]);
    }
    work(things.first(count), bytes);
    things = things.subspan(count);
  }
}

}  // namespace pixrush
