// The part of an image that a block or a warp makes.
#pragma once

#include "gpu/device/early_start.cuh"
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

template <class T>
__device__ __forceinline__ T* global_at(size_t address) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
#endif
}

// An image's tiles are numbered row by row.
__device__ __forceinline__ Tile tile_of(const Job& job, u32 number, const Table& table,
                                        gpu::Workspace workspace) {
  u32 words[kSettingWords];
#pragma unroll
  for (u32 i = 0; i < kSettingWords; ++i) {
    words[i] = table.word(workspace, job.first_word + i);
  }
  Setting setting;
  memcpy(&setting, words, sizeof setting);
  const int row_samples = job.width * setting.channels;
  const u32 across = divide_up<u32>(row_samples, kTileSamples);
  const auto left = static_cast<int>(number % across * kTileSamples);
  const auto top = static_cast<int>(number / across * job.tile_rows);
  return {
      {place_of(job.in, job.reads_workspace, workspace), job.in_pitch_bytes, job.width, job.height},
      {place_of(job.out, job.writes_workspace, workspace), job.out_pitch_bytes, job.width,
       job.height},
      setting,
      job.first_word + kSettingWords,
      left,
      top,
      min(kTileSamples, row_samples - left),
      clamp_to(job.height - top, int{job.tile_rows})};
}

// Inlined, its preparations would stand in every turn of a caller's loop.
__device__ __attribute__((noinline)) inline const u8* row_outside(Rows image, int y,
                                                                  Border border) {
  const int source = source_of(y, image.height, border);
  return source < 0 ? nullptr : image.row(source);
}

// Null for a row of the constant.
__device__ __forceinline__ const u8* source_row(const Tile& tile, int row) {
  const int y = tile.top - tile.setting.height / 2 + row;
  return static_cast<u32>(y) < static_cast<u32>(tile.in.height)
             ? tile.in.row(y)
             : row_outside(tile.in, y, tile.setting.border);
}

template <class Sample>
__device__ __forceinline__ Sample border_sample(float value) {
  if constexpr (std::is_same_v<Sample, Half>) {
    return to_half(value);
  } else {
    return static_cast<Sample>(value);
  }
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

}  // namespace pixrush::ops::filters
