// Collective operations of a warp or a block. All threads of the warp or block must call them.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// Returns the value of lane `source`.
template <class T>
__device__ __forceinline__ T shuffle(T value, u32 source) {
  constexpr size_t kBytes = sizeof(T);
  static_assert(kBytes % sizeof(u32) == 0);
  u32 words[kBytes / sizeof(u32)];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32& word : words) {
    word = __shfl_sync(kAllLanes, word, static_cast<int>(source));
  }
  memcpy(&value, words, sizeof(T));
  return value;
}

// Returns the warp's index in its block. The shuffle shows the compiler that all lanes agree.
__device__ __forceinline__ u32 uniform_warp_index() { return shuffle(threadIdx.x / kWarpSize, 0); }

// Returns the sum of all lanes' values in every lane. This is one instruction from Ampere on.
__device__ __forceinline__ int warp_reduce_sum(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
#pragma unroll
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    value += shuffle(value, threadIdx.x ^ distance);
  }
  return value;
#endif
}

template <class T>
struct PrefixScan {
  T before;  // The values of all earlier threads, combined.
  T total;
};

// `combine(earlier, later)` must be associative, and need not commute.
template <class T, class Combine>
__device__ __forceinline__ PrefixScan<T> warp_scan(T value, T identity, Combine combine) {
  const u32 lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = shuffle(value, lane - distance);
    if (lane >= distance) {
      value = combine(earlier, value);
    }
  }
  const T before = shuffle(value, lane - 1);
  return {lane == 0 ? identity : before, shuffle(value, kWarpSize - 1)};
}

__device__ __forceinline__ PrefixScan<u32> warp_prefix_sum(u32 value) {
  return warp_scan(value, 0U, [](u32 a, u32 b) { return a + b; });
}

template <class T, u32 kWarps>
struct WarpTotals {
  T of[kWarps];
};

// `Owner` is that of shared().
template <u32 kThreads, class Owner = void, class T, class Combine>
__device__ __forceinline__ PrefixScan<T> block_scan(T value, T identity, Combine combine) {
  constexpr u32 kWarps = kThreads / kWarpSize;
  auto& totals = shared<WarpTotals<T, kWarps>, Owner>();
  const u32 warp = threadIdx.x / kWarpSize;
  const PrefixScan<T> in_warp = warp_scan(value, identity, combine);
  if (threadIdx.x % kWarpSize == 0) {
    totals.of[warp] = in_warp.total;
  }
  __syncthreads();
  T before = identity;
  T total = totals.of[0];
#pragma unroll
  for (u32 other = 1; other < kWarps; ++other) {
    before = other == warp ? total : before;
    total = combine(total, totals.of[other]);
  }
  __syncthreads();  // The next scan writes the same totals.
  return {combine(before, in_warp.before), total};
}

template <u32 kThreads>
__device__ __forceinline__ PrefixScan<u32> block_prefix_sum(u32 value) {
  return block_scan<kThreads>(value, 0U, [](u32 a, u32 b) { return a + b; });
}

// Replaces `count` values that other blocks wrote by their exclusive scan, and returns the total.
// One warp calls this function.
template <class T, class Combine>
__device__ __forceinline__ T warp_scan_in_place(T* values, u32 count, T identity, Combine combine) {
  T total = identity;
  for (u32 i = threadIdx.x % kWarpSize; i < round_up(count, kWarpSize); i += kWarpSize) {
    u64 words[sizeof(T) / sizeof(u64)];
    T value = identity;
    if (i < count) {
#pragma unroll
      for (u32 k = 0; k < sizeof(T) / sizeof(u64); ++k) {
        // __ldcg() bypasses L1, whose line may be stale.
        words[k] = __ldcg(reinterpret_cast<const u64*>(values + i) + k);
      }
      memcpy(&value, words, sizeof(T));
    }
    const PrefixScan<T> scanned = warp_scan(value, identity, combine);
    if (i < count) {
      values[i] = combine(total, scanned.before);
    }
    total = combine(total, scanned.total);
  }
  return total;
}

// Copies whole objects in 16-byte pieces. The caller places the barrier.
template <class T>
__device__ __forceinline__ void block_copy(T* to, const T* from, u32 count = 1) {
  static_assert(alignof(T) >= sizeof(uint4));
  constexpr u32 kVectors = sizeof(T) / sizeof(uint4);
  for (u32 i = threadIdx.x; i < count * kVectors; i += blockDim.x) {
    reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
  }
}

// Returns true in the first warp of the last of `blocks` blocks to arrive. That warp then sees what
// thread 0 of each block wrote before. `arrived` must start at zero. The other warps do not wait.
__device__ __forceinline__ bool is_last_to_arrive(u32* arrived, u32 blocks) {
  if (threadIdx.x >= kWarpSize) {
    return false;
  }
  u32 earlier = 0;
  if (threadIdx.x == 0) {
    __threadfence();
    earlier = atomicAdd(arrived, 1U);
  }
  if (shuffle(earlier, 0) != blocks - 1) {
    return false;
  }
  __threadfence();
  __syncwarp();
  return true;
}

}  // namespace pixrush::gpu
