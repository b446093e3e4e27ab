// Fills a strip of an output from any source of pixels, with its orientation and crop.
#pragma once

#include "gpu/device/store_row.cuh"
#include "pixel/convert.hpp"
#include "pixel/placement.hpp"

namespace pixrush::pixel {

constexpr u32 kStripThreads = 256;
constexpr int kStagingTileSide = kStripHeight;  // A strip is filled in square tiles.
static_assert(kStagingTileSide == gpu::kWarpSize && kStripWidth % kStagingTileSide == 0);

constexpr int kStagedPixelsPerThread = kStagingTileSide * kStagingTileSide / kStripThreads;
static_assert(kStagedPixelsPerThread == 4);
constexpr u32 kMaxStagingRowBytes = kStagingTileSide * 4 * sizeof(u16);

struct alignas(16) StagingTile {
  u8 rows[kStagingTileSide][kMaxStagingRowBytes + gpu::kRowSlackBytes];
};

// Four pixels of 8-bit samples make whole words, which need a quarter of the stores of bytes.
template <int kChannels>
__device__ __forceinline__ void stage_bytes(const Pixel (&pixels)[kStagedPixelsPerThread], u8* to) {
  u32 words[kChannels] = {};
#pragma unroll
  for (int i = 0; i < kStagedPixelsPerThread * kChannels; ++i) {
    words[i / 4] |= pixels[i / kChannels].channel[i % kChannels] << 8 * (i % 4);
  }
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    reinterpret_cast<u32*>(to)[i] = words[i];
  }
}

// A staged row of planes has each channel's samples in a part of its own.
constexpr u32 kStagedPlaneBytes = kMaxStagingRowBytes / 4;

__device__ __forceinline__ void stage_planes(const Pixel (&pixels)[kStagedPixelsPerThread],
                                             const ImageView& view, int x, u8* row) {
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    u8* const plane = row + c * kStagedPlaneBytes;
    const auto pair = [&](int first, int bits) {
      return pixels[first].channel[c] | pixels[first + 1].channel[c] << bits;
    };
    if (view.dtype == DType::uint16) {
      *reinterpret_cast<uint2*>(plane + x * sizeof(u16)) = {pair(0, 16), pair(2, 16)};
    } else {
      *reinterpret_cast<u32*>(plane + x) = pair(0, 8) | pair(2, 8) << 16;
    }
  }
}

__device__ __forceinline__ void stage(const Pixel (&pixels)[kStagedPixelsPerThread],
                                      const Target& target, int x, u8* row) {
  const ImageView& view = target.view;
  if (target.has_channel_planes()) {
    stage_planes(pixels, view, x, row);
  } else if (view.dtype == DType::uint16) {
#pragma unroll
    for (int i = 0; i < kStagedPixelsPerThread * 4; ++i) {
      if (i % 4 < view.channels) {
        reinterpret_cast<u16*>(row)[(x + i / 4) * view.channels + i % 4] =
            static_cast<u16>(pixels[i / 4].channel[i % 4]);
      }
    }
  } else if (view.channels == 1) {
    stage_bytes<1>(pixels, row + x);
  } else if (view.channels == 2) {
    stage_bytes<2>(pixels, row + 2 * x);
  } else if (view.channels == 3) {
    stage_bytes<3>(pixels, row + 3 * x);
  } else {
    stage_bytes<4>(pixels, row + 4 * x);
  }
}

// Fills the tile whose first output pixel is `corner`. Each thread has four pixels of an output
// row, and neighbouring lanes read along the stored image's rows.
template <class Fetch>
__device__ __forceinline__ void fill(StagingTile& tile, const Target& target, Point corner,
                                     Fetch fetch) {
  constexpr u32 kThreadsPerRow = kStagingTileSide / kStagedPixelsPerThread;
  const bool transposed = target.placement.is_transposed();
  const auto x =
      static_cast<int>(transposed ? threadIdx.x / kStagingTileSide : threadIdx.x % kThreadsPerRow) *
      kStagedPixelsPerThread;
  const auto y =
      static_cast<int>(transposed ? threadIdx.x % kStagingTileSide : threadIdx.x / kThreadsPerRow);
  Pixel pixels[kStagedPixelsPerThread];
// Pixels past the edge are repeats, and are not stored.
#pragma unroll
  for (int i = 0; i < kStagedPixelsPerThread; ++i) {
    pixels[i] = fetch(target.placement.source_of(min(corner.x + x + i, target.view.width - 1),
                                                 min(corner.y + y, target.view.height - 1)));
  }
  stage(pixels, target, x, tile.rows[y]);
}

// All threads of the block call this function. `fetch(Point)` returns a stored pixel in the
// target's mode and depth.
template <class Fetch>
__device__ __forceinline__ void compose_strip(const Target& target, u8* memory, u32 strip,
                                              Fetch fetch) {
  const ImageView& view = target.view;
  const int planes = target.has_channel_planes() ? view.channels : 1;
  const u32 pixel_bytes = (planes > 1 ? 1 : view.channels) * (view.dtype == DType::uint8 ? 1 : 2);
  const u32 strips_per_row = divide_up(view.width, kStripWidth);
  const int strip_left = static_cast<int>(strip % strips_per_row) * kStripWidth;
  const int top = static_cast<int>(strip / strips_per_row) * kStripHeight;
  const int height = min(view.height - top, kStagingTileSide);

  auto& tile = gpu::shared<StagingTile>();
  for (int left = strip_left; left < min(strip_left + kStripWidth, view.width);
       left += kStagingTileSide) {
    const int width = min(view.width - left, kStagingTileSide);
    fill(tile, target, {left, top}, fetch);
    __syncthreads();
    for (int y = static_cast<int>(threadIdx.x / gpu::kRowLanes); y < height;
         y += kStripThreads / gpu::kRowLanes) {
      u8* out = memory + (top + y) * view.pitch_bytes + left * pixel_bytes;
#pragma unroll 1
      for (int plane = 0; plane < planes; ++plane) {
        gpu::store_row<kMaxStagingRowBytes>(out + plane * view.channel_stride_bytes,
                                            tile.rows[y] + plane * kStagedPlaneBytes, 0,
                                            width * pixel_bytes, threadIdx.x % gpu::kRowLanes);
      }
    }
    __syncthreads();
  }
}

}  // namespace pixrush::pixel
