// Reads a block of a plane that is already subsampled.
#pragma once

#include "formats/jpeg/encode/fill_blocks.cuh"

namespace pixrush::jpeg::encoder {

struct BlockCorner {
  u32 left;
  u32 top;
};

__device__ __forceinline__ BlockCorner corner_of(const Frame& frame, u32 mcu, McuBlock mcu_block) {
  const Component& plane = frame.planes[mcu_block.component];
  const McuPosition position = position_of(frame, mcu);
  return {(position.column * plane.across + mcu_block.column) * kBlockSide,
          (position.row * plane.down + mcu_block.row) * kBlockSide};
}

// Returns whether a block overlaps its plane. Other blocks are dummies that only pad their MCU.
__device__ __forceinline__ bool has_samples(const Frame& frame, u32 mcu, McuBlock mcu_block) {
  const Component& plane = frame.planes[mcu_block.component];
  const BlockCorner corner = corner_of(frame, mcu, mcu_block);
  return corner.left < plane.width && corner.top < plane.height;
}

// The block must have samples. The last samples are replicated past the plane's edges.
__device__ __forceinline__ void read_block(const Frame& frame, u32 mcu, McuBlock mcu_block,
                                           SampleBlock& block) {
  using enum Component::Access;
  const Component plane = frame.planes[mcu_block.component];
  const auto [left, top] = corner_of(frame, mcu, mcu_block);
  const u32 last = plane.width - 1 - left;
  const Component::Access access = last >= kBlockSide - 1 ? plane.access : bytes;
  const u32 skew = mcu_block.component == 2 ? 1 : 0;  // The offset of Cr within a pair.
#pragma unroll 2
  for (u32 y = 0; y < kBlockSide; ++y) {
    const u8* row = frame.samples.data + (plane.offset_bytes + left * plane.step_bytes +
                                          min(top + y, plane.height - 1) * plane.pitch_bytes);
    uint2 samples{};
    if (access == words) {
      samples = __ldg(reinterpret_cast<const uint2*>(row));
    } else if (access == pairs) {
      const uint2 first = __ldg(reinterpret_cast<const uint2*>(row - skew));
      const uint2 second = __ldg(reinterpret_cast<const uint2*>(row - skew) + 1);
      const u32 selector = 0x6420 + skew * 0x1111;
      samples = {__byte_perm(first.x, first.y, selector),
                 __byte_perm(second.x, second.y, selector)};
    } else {
#pragma unroll
      for (u32 x = 0; x < kBlockSide / 2; ++x) {
        samples.x |= u32{__ldg(row + min(x, last) * plane.step_bytes)} << 8 * x;
        samples.y |= u32{__ldg(row + min(x + 4, last) * plane.step_bytes)} << 8 * x;
      }
    }
    block.words[2 * y] = samples.x;
    block.words[2 * y + 1] = samples.y;
  }
}

}  // namespace pixrush::jpeg::encoder
