// The parts of images that a thread block makes, one after the other. Finding a tile takes as long
// as filtering it, so a block finds all of its own at once, with a thread for each.
#pragma once

#include "gpu/early_start.cuh"
#include "gpu/intrinsics.cuh"
#include "ops/filters/launch.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::filters {

struct Tile {
  Rows in;
  Rows out;
  Setting setting;
  u32 first_weight;  // In the table.
  int left;          // In samples.
  int top;
  int samples;  // Fewer at the image's right edge, as the rows are at its bottom.
  int rows;
};

__device__ __forceinline__ u8* place_of(size_t where, bool in_workspace, gpu::Workspace workspace) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return in_workspace ? workspace.base + where : reinterpret_cast<u8*>(where);
}

// A pointer that has been in shared memory could point anywhere, which makes its use slower.
template <class T>
__device__ __forceinline__ T* in_global(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

template <int kSamples>
__device__ __forceinline__ Tile find_tile(const Launch& launch, gpu::Workspace workspace,
                                          u32 number) {
  const auto [job, block] = launch.jobs.share(workspace, number);
  u32 words[kSettingWords];
#pragma unroll
  for (u32 i = 0; i < kSettingWords; ++i) {
    words[i] = launch.table.word(workspace, job.first_word + i);
  }
  Setting setting;
  memcpy(&setting, words, sizeof setting);
  const int row_samples = job.width * setting.channels;
  const u32 across = divide_up<u32>(row_samples, kSamples);
  const auto left = static_cast<int>(block % across * kSamples);
  const auto top = static_cast<int>(block / across * kTileRows);
  return {
      {place_of(job.in, job.reads_workspace, workspace), job.in_pitch_bytes, job.width, job.height},
      {place_of(job.out, job.writes_workspace, workspace), job.out_pitch_bytes, job.width,
       job.height},
      setting,
      job.first_word + kSettingWords,
      left,
      top,
      min(kSamples, row_samples - left),
      min(kTileRows, job.height - top)};
}

constexpr u32 kMostOwnTiles = 8;

struct OwnTiles {
  Tile all[kMostOwnTiles];
};

// Blocks that all have about equally many tiles, in whole waves.
inline gpu::Grid grid_for(const Launch& launch, u32 threads, u32 resident_blocks) {
  const u32 tiles = launch.jobs.blocks;
  const u32 wave = launch.multiprocessors * resident_blocks;
  const u32 most = launch.tune / 16 ? launch.tune / 16 : kMostOwnTiles;
  const u32 each = divide_up(tiles, wave * divide_up(tiles, wave * most));
  return gpu::callers_grid(divide_up(tiles, each), threads, launch.shared_bytes);
}

// Starts bringing a tile's own samples into the shared cache. Its neighbours bring the others.
template <u32 kThreads>
__device__ __forceinline__ void prefetch(const Tile& tile) {
  constexpr u32 kAcross = kThreads / kTileRows;
  constexpr u32 kBytesEach = 64;
  const u32 bytes = tile.setting.sample_bytes;
  const auto y = static_cast<int>(threadIdx.x / kAcross);
  if (const u32 first = threadIdx.x % kAcross * kBytesEach;
      y < tile.rows && first < tile.samples * bytes) {
    gpu::prefetch_far(tile.in.row(tile.top + y) + tile.left * bytes + first);
  }
}

// Calls make(tile, is_new, fetch_next) for each, where the second says whether its weights differ
// from those of the tile before. It calls the third once it has loaded its samples.
template <u32 kThreads, int kSamples, class Make>
__device__ __forceinline__ void for_own_tiles(const Launch& launch, gpu::Workspace workspace,
                                              const Make& make) {
  auto& tiles = gpu::shared<OwnTiles>().all;
  const bool is_near = launch.table.is_near && launch.jobs.count <= 4;
  if (launch.tune & 8)
    gpu::let_next_start();
  if (!is_near)
    gpu::wait_for_earlier();
  if (const u32 number = blockIdx.x + threadIdx.x * gridDim.x;
      threadIdx.x < kMostOwnTiles && number < launch.jobs.blocks) {
    tiles[threadIdx.x] = find_tile<kSamples>(launch, workspace, number);
  }
  __syncthreads();
  if (is_near)
    gpu::wait_for_earlier();
  if (launch.tune & 2)
    prefetch<kThreads>(tiles[0]);
#pragma unroll 1
  for (u32 i = 0; blockIdx.x + i * gridDim.x < launch.jobs.blocks; ++i) {
    make(tiles[i], i == 0 || tiles[i].first_weight != tiles[i - 1].first_weight, [&] {
      if (blockIdx.x + (i + 1) * gridDim.x < launch.jobs.blocks && !(launch.tune & 1)) {
        prefetch<kThreads>(tiles[i + 1]);
      }
    });
  }
}

// Null for a row of the constant.
__device__ __forceinline__ const u8* source_row(const Tile& tile, int row) {
  const int y =
      source_of(tile.top - tile.setting.height / 2 + row, tile.in.height, tile.setting.border);
  return y < 0 ? nullptr : tile.in.row(y);
}

// From sums to the results, before they are rounded.
template <int kCount>
__device__ __forceinline__ void finish(float (&sums)[kCount], const Setting& setting) {
  const float scale = setting.scale;
  const float offset = setting.offset;
#pragma unroll
  for (float& sum : sums) {
    sum = __fmaf_rn(sum, scale, offset);
  }
  if (setting.truncates) {
#pragma unroll
    for (float& sum : sums) {
      sum = truncf(sum);
    }
  }
}

// Calls visit(integral_constant) for a count from 1 up. A larger one than kMost is that.
template <int kMost, int kLeast = 1, class Visit>
__device__ __forceinline__ void with_count(int count, const Visit& visit) {
  constexpr int kMiddle = (kLeast + kMost) / 2;
  if constexpr (kLeast == kMost) {
    visit(std::integral_constant<int, kMost>{});
  } else if (count <= kMiddle) {
    with_count<kMiddle, kLeast>(count, visit);
  } else {
    with_count<kMost, kMiddle + 1>(count, visit);
  }
}

}  // namespace pixrush::ops::filters
