#include "png/decode/effort.hpp"

#include <algorithm>

#include "png/parse/chunks.hpp"
#include "png/parse/inflater.hpp"

namespace pixrush::png {

bool has_extreme_shape(const Shape& shape) {
  constexpr u64 kLargestUsualRatio = 1000;
  return std::max(shape.width, shape.height) >
         kLargestUsualRatio * std::min(shape.width, shape.height);
}

bool has_many_blocks(const Header& header, Interruption& interruption) {
  // A block takes a microsecond or more. zlib's usual ones have tens of kilobytes.
  constexpr size_t kAlwaysFewBlocks = 1 << 15;
  constexpr size_t kLeastMeanBlockBytes = 320;
  constexpr size_t kShortestBlockBits = 10;
  const size_t most_blocks =
      std::max(kAlwaysFewBlocks, header.stream_bytes() / kLeastMeanBlockBytes);
  if (header.stream_bytes() * 8 < most_blocks * kShortestBlockBits) {
    return false;
  }
  const u64 needed_bytes = header.shape.inflated_bytes();
  Inflater inflater;
  u64 bytes = 0;
  size_t blocks = 0;
  for (Bytes rest = header.pixel_chunks, chunk; !(chunk = first_chunk(rest)).empty();) {
    inflater.give(content_of(chunk));
    while (inflater.may_have_more() && bytes < needed_bytes) {
      interruption.check();
      if (inflater.is_before_block() && ++blocks > most_blocks) {
        return true;
      }
      bytes += inflater.take(Z_BLOCK).size();
    }
    rest = rest.subspan(chunk.size());
  }
  return false;
}

double unstoppable_seconds(const Shape& shape) {
  constexpr double kSecondsPerByte = 3.5e-9;  // With Paeth's filter.
  return kSecondsPerByte * shape.width * shape.pixel_bytes();
}

}  // namespace pixrush::png
