// From an image's rows to a tile of its stream, in shared memory.
#pragma once

#include "formats/png/encode/rows.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {

// A byte of the stream. Column 0 names the row's filter.
struct StreamPlace {
  u32 row;
  u32 column;
};

__device__ __forceinline__ StreamPlace place_of(const Frame& frame, u32 byte) {
  const u32 pitch = frame.row_bytes + 1;
  const u32 row = __umulhi(byte, frame.over_stream_pitch);  // Or one too few.
  const u32 column = byte - row * pitch;
  return column < pitch ? StreamPlace{row, column} : StreamPlace{row + 1, column - pitch};
}

__device__ __forceinline__ FourWords filter_strip(const Strip& strip, Filter filter) {
  FourWords residuals{};
  // So that each filter's four words are one stretch of code.
#pragma unroll
  for (u32 each = 0; each < kFilters; ++each) {
    if (static_cast<Filter>(each) == filter) {
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        residuals.of[i] = strip.words[i].residual(static_cast<Filter>(each));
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
  const StreamPlace place = place_of(frame, byte);
  const Filter filter = filters[place.row];
  return place.column == 0 ? static_cast<u8>(filter)
                           : rows.byte(place.column - 1, place.row).residual(filter);
}

// A thread takes a strip at a time. Those at the ends of rows go byte by byte, half a warp to each.
// Past the stream's end it leaves zeros. The caller places the barrier.
__device__ __forceinline__ void filter_tile(const Job& job, const Frame& frame, u32 first_byte,
                                            FourWords* tile) {
  const Rows rows(job, frame);
  const Filter* filters = job.workspace[frame.filters];
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll 1
  for (u32 index = threadIdx.x; index < kTileBytes / kStripBytes; index += kTileSegments) {
    const u32 byte = first_byte + index * kStripBytes;
    const StreamPlace place = place_of(frame, byte);
    const bool is_past_end = byte >= frame.stream_bytes;
    const bool is_whole = rows.has_strip_at(place.column - 1);
    if (is_past_end) {
      tile[index] = {};
    } else if (is_whole) {
      const Filter filter = filters[place.row];
      tile[index] = filter_strip(rows.strip(place.column - 1, place.row), filter);
    }
    for (u32 left = __ballot_sync(gpu::kAllLanes, !is_past_end && !is_whole); left != 0;) {
      const u32 after_first = left & (left - 1);
      if (const u32 own = lane < kStripBytes ? left : after_first; own != 0) {
        const u32 at = (index - lane + __ffs(own) - 1) * kStripBytes + lane % kStripBytes;
        reinterpret_cast<u8*>(tile)[at] = filter_byte(rows, frame, filters, first_byte + at);
      }
      left = after_first & (after_first - 1);
    }
  }
}

}  // namespace pixrush::png::encoder
