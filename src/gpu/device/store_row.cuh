// Packed rows start at any byte, and the memory system is fast only for whole aligned sectors.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// The number of lanes that store one row, unless the caller names another.
constexpr u32 kRowLanes = 8;
// store_row() may read this far past the bytes that it is given.
constexpr u32 kRowSlackBytes = 16;

// Copies `count` bytes, at most kMaxBytes, from offset `first` of the row `from`, which is in
// shared memory and aligned to 16 bytes. All bytes but the two ends go in aligned 16-byte streaming
// stores.
template <u32 kMaxBytes, u32 kLanes = kRowLanes>
__device__ __forceinline__ void store_row(u8* to, const u8* from, u32 first, u32 count, u32 lane) {
  constexpr u32 kVector = sizeof(uint4);
  constexpr u32 kStep = kLanes * kVector;
  const u32 address = static_cast<u32>(reinterpret_cast<size_t>(to));
  const u32 lane_offset = lane * kVector;
  if ((address | first | count) % kVector == 0) {
#pragma unroll
    for (u32 at = 0; at < kMaxBytes; at += kStep) {
      if (lane_offset + at < count) {
        __stcs(reinterpret_cast<uint4*>(to + lane_offset + at),
               *reinterpret_cast<const uint4*>(from + first + lane_offset + at));
      }
    }
    return;
  }
  const u32 head = min(count, (0 - address) % kVector);
  const u32 tail = count - (count - head) % kVector;
#pragma unroll
  for (u32 at = 0; at < kVector; at += kLanes) {
    if (lane + at < head) {
      (to + lane)[at] = (from + first + lane)[at];
    }
    if (tail + lane + at < count) {
      (to + (tail + lane))[at] = (from + first + tail + lane)[at];
    }
  }
  const u32 shift = (first + head) * 8;
  const u32* lane_words =
      reinterpret_cast<const u32*>(from) + (first + head + lane_offset) / sizeof(u32);
#pragma unroll
  for (u32 at = 0; at < kMaxBytes; at += kStep) {
    if (head + lane_offset + at < tail) {
      const u32* words = lane_words + at / sizeof(u32);
      __stcs(reinterpret_cast<uint4*>(to + (head + lane_offset) + at),
             uint4{__funnelshift_r(words[0], words[1], shift),
                   __funnelshift_r(words[1], words[2], shift),
                   __funnelshift_r(words[2], words[3], shift),
                   __funnelshift_r(words[3], words[4], shift)});
    }
  }
}

}  // namespace pixrush::gpu
