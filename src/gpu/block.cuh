// What the threads of a block do together. All of them must call these, and blocks are whole warps.
#pragma once

#include "gpu/kernel.cuh"

namespace pixrush::gpu {

template <class T>
__device__ __forceinline__ T shuffle_up(T value, int distance) {
  static_assert(sizeof(T) % sizeof(u32) == 0);
  u32 words[sizeof(T) / sizeof(u32)];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32& word : words) {
    word = __shfl_up_sync(kAllLanes, word, distance);
  }
  memcpy(&value, words, sizeof(T));
  return value;
}

template <class T>
struct Scanned {
  T before;  // The values of all earlier threads, combined.
  T total;
};

template <class T>
struct WarpTotals {
  T of[kWarpSize];
};

// `combine(earlier, later)` must be associative, and need not commute.
template <class T, class Combine>
__device__ __forceinline__ Scanned<T> block_scan(T value, T identity, Combine combine) {
  auto& totals = shared<WarpTotals<T>>();
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 warp = threadIdx.x / kWarpSize;
#pragma unroll
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = shuffle_up(value, static_cast<int>(distance));
    if (lane >= distance) {
      value = combine(earlier, value);
    }
  }
  if (lane == kWarpSize - 1) {
    totals.of[warp] = value;
  }
  const T within_warp = shuffle_up(value, 1);
  __syncthreads();
  Scanned<T> result{identity, identity};
  for (u32 other = 0; other < blockDim.x / kWarpSize; ++other) {
    if (other == warp) {
      result.before = lane == 0 ? result.total : combine(result.total, within_warp);
    }
    result.total = combine(result.total, totals.of[other]);
  }
  __syncthreads();  // The next scan writes the same totals.
  return result;
}

__device__ __forceinline__ Scanned<u32> block_sum(u32 value) {
  return block_scan(value, 0U, [](u32 a, u32 b) { return a + b; });
}

// Copies whole objects in 16-byte pieces. The caller places the barrier.
template <class T>
__device__ __forceinline__ void block_copy(T* to, const T* from, u32 count = 1) {
  static_assert(alignof(T) >= sizeof(uint4));
  constexpr u32 kPieces = sizeof(T) / sizeof(uint4);
  for (u32 i = threadIdx.x; i < count * kPieces; i += blockDim.x) {
    reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
  }
}

// True in whichever of `blocks` blocks comes last, which then sees all that the others wrote before.
// `arrived` starts at zero.
__device__ __forceinline__ bool is_last_to_arrive(u32* arrived, u32 blocks) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicAdd(arrived, 1U) == blocks - 1) != 0;
  if (last) {
    __threadfence();
  }
  return last;
}

}  // namespace pixrush::gpu
