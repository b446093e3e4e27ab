// Packed rows start at any byte, and the memory system is fast only for whole aligned sectors.
#pragma once

#include "gpu/kernel.cuh"

namespace pixrush::gpu {

// The lanes that store one row.
constexpr u32 kRowLanes = 16;
// store_row() may read this far past the bytes that it is given.
constexpr u32 kRowSlackBytes = 16;

// Copies `count` bytes from `first` on in the shared row `from`, which is aligned to 16 bytes. All
// but the two ends go in aligned 16-byte stores.
__device__ __forceinline__ void store_row(u8* to, const u8* from, u32 first, u32 count, u32 lane) {
  constexpr u32 kVector = sizeof(uint4);
  const u32 misalignment = static_cast<u32>(reinterpret_cast<size_t>(to)) % kVector;
  if ((misalignment | first % kVector | count % kVector) == 0) {
#pragma unroll 1
    for (u32 at = lane * kVector; at < count; at += kRowLanes * kVector) {
      *reinterpret_cast<uint4*>(to + at) = *reinterpret_cast<const uint4*>(from + first + at);
    }
    return;
  }
  const u32 head = min(count, (kVector - misalignment) % kVector);
  const u32 tail = count - (count - head) % kVector;
  if (lane < head) {
    to[lane] = from[first + lane];
  }
  if (tail + lane < count) {
    to[tail + lane] = from[first + tail + lane];
  }
  const u32 shift = (first + head) * 8;
#pragma unroll 1
  for (u32 at = head + lane * kVector; at < tail; at += kRowLanes * kVector) {
    const u32* words = reinterpret_cast<const u32*>(from) + (first + at) / sizeof(u32);
    *reinterpret_cast<uint4*>(to + at) = {
        __funnelshift_r(words[0], words[1], shift), __funnelshift_r(words[1], words[2], shift),
        __funnelshift_r(words[2], words[3], shift), __funnelshift_r(words[3], words[4], shift)};
  }
}

}  // namespace pixrush::gpu
