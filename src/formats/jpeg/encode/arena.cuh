// Where the pieces' bits lie until the files are assembled.
#pragma once

#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::encoder {

// The first of that many words of the arena, for the whole warp.
__device__ __forceinline__ u32 claim_words(const Job& job, u32 words) {
  u32 first = 0;
  if (threadIdx.x % gpu::kWarpSize == 0) {
    const u64 earlier = gpu::add_atomically(&job.workspace[job.claims]->arena_words, words);
    first = earlier + words <= job.arena_words ? earlier : Piece::kNowhere;
  }
  return gpu::shuffle(first, 0);
}

}  // namespace pixrush::jpeg::encoder
