// Reading a block of a plane that is subsampled already.
#pragma once

#include "formats/jpeg/encode/fill_blocks.cuh"

namespace pixrush::jpeg::encoder {

struct BlockCorner {
  u32 left;
  u32 top;
};

__device__ __forceinline__ BlockCorner corner_of(const Frame& frame, u32 mcu, BlockRole role) {
  const Component& plane = frame.planes[role.component];
  const McuPlace place = place_of(frame, mcu);
  return {(place.column * plane.across + role.column) * kBlockSide,
          (place.row * plane.down + role.row) * kBlockSide};
}

// Whether a block lies in its plane at all. The others only pad their MCU.
__device__ __forceinline__ bool has_samples(const Frame& frame, u32 mcu, BlockRole role) {
  const Component& plane = frame.planes[role.component];
  const BlockCorner corner = corner_of(frame, mcu, role);
  return corner.left < plane.width && corner.top < plane.height;
}

// For a block that has samples. Past the plane's edges its last ones repeat.
__device__ __forceinline__ void read_block(const Frame& frame, u32 mcu, BlockRole role,
                                           SampleBlock& block) {
  using enum Component::Access;
  const Component plane = frame.planes[role.component];
  const auto [left, top] = corner_of(frame, mcu, role);
  const u32 last = plane.width - 1 - left;
  const Component::Access access = last >= kBlockSide - 1 ? plane.access : bytes;
  const u32 skew = role.component == 2 ? 1 : 0;  // Of Cr within a pair.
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
      const u32 picks = 0x6420 + skew * 0x1111;
      samples = {__byte_perm(first.x, first.y, picks), __byte_perm(second.x, second.y, picks)};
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
