// Joins bit strings with a prefix scan, and allocates the arena that holds them until assembly.
#pragma once

#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::encoder {

struct BitString {
  // This flag in `length` means that the string follows a restart, so earlier bits do not count.
  static constexpr u32 kRestart = 1U << 31;

  u32 tail;  // The last 32 bits, with leading zeros if the string is shorter.
  u32 length;

  [[nodiscard]] __device__ __forceinline__ u32 bits() const { return length & ~kRestart; }

  [[nodiscard]] __device__ __forceinline__ BitString then(BitString later) const {
    // A restart also makes the shift 32.
    return {__funnelshift_lc(0, tail, later.length) | later.tail,
            later.length >= kRestart ? later.length : length + later.length};
  }
};

// Allocates words of the arena for the whole warp. Returns the first word's index, or kUnallocated.
__device__ __forceinline__ u32 allocate_words(const Job& job, u32 words) {
  u32 first = 0;
  if (threadIdx.x % gpu::kWarpSize == 0) {
    const u64 earlier = gpu::atomic_add(&job.workspace[job.allocators]->arena_words, words);
    first = earlier + words <= job.arena_words ? earlier : Fragment::kUnallocated;
  }
  return gpu::shuffle(first, 0);
}

}  // namespace pixrush::jpeg::encoder
