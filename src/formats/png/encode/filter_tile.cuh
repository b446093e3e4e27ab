// Filters an image's rows into one tile of its stream, in shared memory.
#pragma once

#include "formats/png/encode/rows.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {

// The position of a byte of the stream. Column 0 is the row's filter type.
struct StreamPosition {
  u32 row;
  u32 column;
};

__device__ __forceinline__ StreamPosition position_of(const Frame& frame, u32 byte) {
  const u32 pitch = frame.row_bytes + 1;
  const u32 row = __umulhi(byte, frame.stream_pitch_reciprocal);  // This may be one too small.
  const u32 column = byte - row * pitch;
  return column < pitch ? StreamPosition{row, column} : StreamPosition{row + 1, column - pitch};
}

__device__ __forceinline__ FourWords filter_strip(const Strip& strip, Filter filter) {
  FourWords residuals{};
  // With this loop, each filter's four words are computed in one run of code without branches.
#pragma unroll
  for (u32 type = 0; type < kFilters; ++type) {
    if (static_cast<Filter>(type) == filter) {
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        residuals.of[i] = strip.words[i].residual(static_cast<Filter>(type));
      }
    }
  }
  return residuals;
}

__device__ __forceinline__ u8 filter_byte(const Rows& rows, const Frame& frame,
                                          const Filter* filters, u32 byte) {
  if (byte >= frame.stream_bytes) {
    return 0;
  }
  const StreamPosition position = position_of(frame, byte);
  const Filter filter = filters[position.row];
  return position.column == 0 ? static_cast<u8>(filter)
                              : rows.byte(position.column - 1, position.row).residual(filter);
}

// A thread takes a strip at a time. Strips at the ends of rows are filtered byte by byte, with half
// a warp for each. Bytes past the stream's end are zero. The caller must add a barrier.
__device__ __forceinline__ void filter_tile(const Job& job, const Frame& frame, u32 first_byte,
                                            FourWords* tile) {
  const Rows rows(job, frame);
  const Filter* filters = job.workspace[frame.filters];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll 1
  for (u32 index = threadIdx.x; index < kTileBytes / kStripBytes; index += kTileSegments) {
    const u32 byte = first_byte + index * kStripBytes;
    const StreamPosition position = position_of(frame, byte);
    const bool is_past_end = byte >= frame.stream_bytes;
    const bool is_whole = rows.has_strip_at(position.column - 1);
    if (is_past_end) {
      tile[index] = {};
    } else if (is_whole) {
      const Filter filter = filters[position.row];
      tile[index] = filter_strip(rows.strip(position.column - 1, position.row), filter);
    }
    for (u32 remaining = __ballot_sync(gpu::kAllLanes, !is_past_end && !is_whole);
         remaining != 0;) {
      const u32 after_first = remaining & (remaining - 1);
      if (const u32 pending = lane < kStripBytes ? remaining : after_first; pending != 0) {
        const u32 at = (index - lane + __ffs(pending) - 1) * kStripBytes + lane % kStripBytes;
        reinterpret_cast<u8*>(tile)[at] = filter_byte(rows, frame, filters, first_byte + at);
      }
      remaining = after_first & (after_first - 1);
    }
  }
}

}  // namespace pixrush::png::encoder
