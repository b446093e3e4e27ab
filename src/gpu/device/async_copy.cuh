// Asynchronous copies to shared memory (cp.async). Turing and the emulator copy synchronously.
#pragma once

#include "gpu/device/global_memory.cuh"

namespace pixrush::gpu {

constexpr int kChunkBytes = 16;

// Fills an aligned chunk with the first `bytes` of the chunk at `address`, followed by zeros. The
// copy goes through L1, since otherwise two copies that share a sector would each fetch it.
// compute-sanitizer, and so the emulator, counts a copy of any bytes as a read of the whole chunk.
__device__ __forceinline__ void copy_chunk_async(u8* to, size_t address, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(static_cast<u32>(__cvta_generic_to_shared(to))), "l"(address), "r"(bytes)
               : "memory");
#else
  *reinterpret_cast<uint4*>(to) = bytes > 0 ? *global_at<const uint4>(address) : uint4{};
  for (int i = bytes; bytes > 0 && i < kChunkBytes; ++i) {
    to[i] = 0;
  }
#endif
}

// Copies a whole aligned chunk if `condition` is true, with no branch. A copy that bypasses L1
// fetches each sector twice, unless its two addresses agree modulo 32.
template <bool kThroughL1>
__device__ __forceinline__ void copy_chunk_async_if(bool condition, u8* to, size_t address) {
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<u32>(__cvta_generic_to_shared(to));
  if constexpr (kThroughL1) {
    asm volatile(
        "{ .reg .pred on; setp.ne.u32 on, %2, 0; @on cp.async.ca.shared.global [%0], [%1], 16; }"
        :
        : "r"(shared), "l"(address), "r"(u32{condition})
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred on; setp.ne.u32 on, %2, 0; @on cp.async.cg.shared.global [%0], [%1], 16; }"
        :
        : "r"(shared), "l"(address), "r"(u32{condition})
        : "memory");
  }
#else
  if (condition) {
    *reinterpret_cast<uint4*>(to) = *global_at<const uint4>(address);
  }
#endif
}

// Commits the thread's copies since the last call as one group, which may be empty.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most the thread's kMaxPending latest groups are incomplete.
template <int kMaxPending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" : : "n"(kMaxPending) : "memory");
#endif
}

}  // namespace pixrush::gpu
