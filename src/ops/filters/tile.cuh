// The region of the output that one block or one warp computes.
#pragma once

#include "gpu/device/dependent_launch.cuh"
#include "gpu/device/global_memory.cuh"
#include "ops/filters/launch.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::filters {

using gpu::assume_global;
using gpu::global_at;

struct Tile {
  Rows in;
  Rows out;
  FilterParams params;
  u32 first_weight;  // The index of the first weight in the table.
  int left;          // The first column, in samples.
  int top;
  int samples;  // The size of the tile, which is smaller at the image's right and bottom edges.
  int rows;
};

// In the workspace, the images of a stack follow each other without a gap.
__device__ __forceinline__ Rows rows_at(size_t location, bool in_workspace, size_t pitch_bytes,
                                        size_t stack_stride_bytes, const FilterJob& job, u32 repeat,
                                        gpu::Workspace workspace) {
  u8* const data = in_workspace ? workspace.base + (location + repeat * pitch_bytes * job.height)
                                : global_at<u8>(location + repeat * stack_stride_bytes);
  return {data, pitch_bytes, job.width, job.height};
}

// An image's tiles are numbered row by row.
__device__ __forceinline__ Tile tile_of(const FilterJob& job, u32 index, u32 repeat,
                                        const Launch& launch, gpu::Workspace workspace) {
  u32 words[kParamWords];
#pragma unroll
  for (u32 i = 0; i < kParamWords; ++i) {
    words[i] = launch.table.word(workspace, job.first_word + i);
  }
  FilterParams params;
  memcpy(&params, words, sizeof params);
  const int row_samples = job.width * params.channels;
  const u32 tiles_per_row = divide_up<u32>(row_samples, kTileSamples);
  const auto left = static_cast<int>(index % tiles_per_row * kTileSamples);
  const auto top = static_cast<int>(index / tiles_per_row * job.tile_rows);
  return {rows_at(job.in, job.reads_workspace, job.in_pitch_bytes, launch.in_stride_bytes, job,
                  repeat, workspace),
          rows_at(job.out, job.writes_workspace, job.out_pitch_bytes, launch.out_stride_bytes, job,
                  repeat, workspace),
          params,
          job.first_word + kParamWords,
          left,
          top,
          min(kTileSamples, row_samples - left),
          clamp_to(job.height - top, int{job.tile_rows})};
}

// If this were inlined, its setup would run in every iteration of the caller's loop.
__device__ __attribute__((noinline)) inline const u8* border_row(Rows image, int y, Border border) {
  const int source = border_index(y, image.height, border);
  return source < 0 ? nullptr : image.row(source);
}

// Returns a row of the tile's input, or null for a row of the border constant.
__device__ __forceinline__ const u8* source_row(const Tile& tile, int row) {
  const int y = tile.top - tile.params.height / 2 + row;
  return static_cast<u32>(y) < static_cast<u32>(tile.in.height)
             ? tile.in.row(y)
             : border_row(tile.in, y, tile.params.border);
}

template <class Sample>
__device__ __forceinline__ Sample border_constant(float value) {
  if constexpr (std::is_same_v<Sample, Half>) {
    return to_half(value);
  } else {
    return static_cast<Sample>(value);
  }
}

// Converts sums to results that are not yet rounded or truncated.
template <int kCount>
__device__ __forceinline__ void finish(float (&sums)[kCount], const FilterParams& params) {
  const float scale = params.scale;
  const float offset = params.offset;
#pragma unroll
  for (float& sum : sums) {
    sum = __fmaf_rn(sum, scale, offset);
  }
}

}  // namespace pixrush::ops::filters
