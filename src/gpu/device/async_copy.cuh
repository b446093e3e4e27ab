// Copies to shared memory that go on while a thread computes. Turing and the emulator make them at
// once.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

constexpr int kChunkBytes = 16;

// Fills an aligned chunk with the first `bytes` of the one at `address`, and then with zeros. It
// goes through the first cache, or else two copies that share a sector would each fetch it. To
// compute-sanitizer, and so to the emulator, any bytes at all are a read of the whole chunk.
__device__ __forceinline__ void copy_chunk(u8* to, size_t address, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(static_cast<u32>(__cvta_generic_to_shared(to))), "l"(address), "r"(bytes)
               : "memory");
#else
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *reinterpret_cast<uint4*>(to) = bytes > 0 ? *reinterpret_cast<const uint4*>(address) : uint4{};
  for (int i = bytes; bytes > 0 && i < kChunkBytes; ++i) {
    to[i] = 0;
  }
#endif
}

// The thread's copies since the last call are one lot, even if there are none.
__device__ __forceinline__ void close_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// For all of its lots but the last few.
template <int kLeft>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" : : "n"(kLeft) : "memory");
#endif
}

}  // namespace pixrush::gpu
