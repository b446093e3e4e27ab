// The fused kernel for the common layouts. It decodes luma, upsamples chroma, converts and writes
// the output. That saves a third of the memory traffic, and two thirds of the planes.
#include "formats/jpeg/decode/multi_scan.cuh"
#include "formats/jpeg/decode/upsample.cuh"
#include "gpu/device/store_row.cuh"
#include "pixel/convert.hpp"

namespace pixrush::jpeg {
namespace decode_pixels_kernel {

// At six thread blocks a few registers spill, but the kernel is still 3% faster than at five.
constexpr int kBlocksPerMultiprocessor = 6;
constexpr int kTileWidth = kTileBlocksAcross * kBlockSide;
constexpr int kTileHeight = kTileBlocksDown * kBlockSide;
static_assert(kTileBlocksAcross == 2 * gpu::kRowLanes);

// The lanes of each row of blocks stage two rows of pixels at a time here, for aligned stores.
struct alignas(16) TilePixels {
  u8 rows[kTileBlocksDown][2][kTileWidth * 4 + gpu::kRowSlackBytes];
};

struct Scratch {
  union Warp {
    TileCoefficients coefficients;
    TilePixels pixels;
  } of[kTileWarps];
};

struct PixelRow {
  pixel::Primaries of[kBlockSide];
};

// `first` is Cb for BGR, and otherwise Cr. In an RGB file it is blue, and `third` is green.
template <Chroma kChroma>
__device__ __forceinline__ PixelRow convert_row(uint2 luma, const int* first, const int* third,
                                                bool bgr) {
  const pixel::ChromaWeights first_weights = bgr ? pixel::cb_weights() : pixel::cr_weights();
  const pixel::ChromaWeights third_weights = bgr ? pixel::cr_weights() : pixel::cb_weights();
  PixelRow row;
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    const auto base = static_cast<int>(
        __byte_perm(i < 4 ? luma.x : luma.y, pixel::kColorHalf, 0x7054 | i % 4 << 8));
    if constexpr (kChroma == Chroma::green_and_blue) {
      const int red = base >> 16;
      const int blue = first[i] + pixel::kChromaCenter;
      row.of[i] = {bgr ? blue : red, third[i] + pixel::kChromaCenter, bgr ? red : blue};
    } else {
      row.of[i] = pixel::to_primaries(base, first[i], first_weights, third[i], third_weights);
    }
  }
  return row;
}

__device__ __forceinline__ int first_chroma_plane(Chroma chroma, bool bgr) {
  return bgr && chroma != Chroma::green_and_blue ? 1 : 2;
}

// Packs a block's row of pixels into its place in a staged row.
__device__ __forceinline__ void stage(const PixelRow& converted, int channels, u32 column,
                                      u8* row) {
  const pixel::Primaries* pixels = converted.of;
  if (channels == 3) {
    int bytes[3 * kBlockSide];
#pragma unroll
    for (int i = 0; i < kBlockSide; ++i) {
      bytes[3 * i] = pixels[i].first;
      bytes[3 * i + 1] = pixels[i].green;
      bytes[3 * i + 2] = pixels[i].third;
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const int* from = bytes + 8 * i;
      reinterpret_cast<uint2*>(row)[3 * column + i] = {
          gpu::pack_saturated(from[0], from[1], from[2], from[3]),
          gpu::pack_saturated(from[4], from[5], from[6], from[7])};
    }
    return;
  }
  u32 rgba[kBlockSide];
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    rgba[i] = gpu::pack_saturated(pixels[i].first, pixels[i].green, pixels[i].third, 255);
  }
  if (channels == 4) {
    reinterpret_cast<uint4*>(row)[2 * column] = {rgba[0], rgba[1], rgba[2], rgba[3]};
    reinterpret_cast<uint4*>(row)[2 * column + 1] = {rgba[4], rgba[5], rgba[6], rgba[7]};
    return;
  }
  u32 gray[2] = {};
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    gray[i / 4] |= pixel::gray_of(rgba[i] & 255, rgba[i] >> 8 & 255, rgba[i] >> 16 & 255)
                   << 8 * (i % 4);
  }
  reinterpret_cast<uint2*>(row)[column] = {gray[0], gray[1]};
}

// Each channel has its own part of the staged row.
__device__ __forceinline__ void stage_planes(const PixelRow& converted, u32 column, u8* row) {
  const auto stage_plane = [&](int plane, const auto& sample) {
    const auto word = [&](const pixel::Primaries* pixels) {
      return gpu::pack_saturated(sample(pixels[0]), sample(pixels[1]), sample(pixels[2]),
                                 sample(pixels[3]));
    };
    reinterpret_cast<uint2*>(row + plane * kTileWidth)[column] = {word(converted.of),
                                                                  word(converted.of + 4)};
  };
  stage_plane(0, [](const pixel::Primaries& pixel) { return pixel.first; });
  stage_plane(1, [](const pixel::Primaries& pixel) { return pixel.green; });
  stage_plane(2, [](const pixel::Primaries& pixel) { return pixel.third; });
  reinterpret_cast<uint2*>(row + 3 * kTileWidth)[column] = {~0U, ~0U};
}

// Writes the output for the luma block at pixel (x, y). The whole warp calls this. The usual case
// of three interleaved channels is specialised.
template <Chroma kChroma, bool kThreeChannels, bool kHasPlanes = false>
__device__ __forceinline__ void write_pixels(const Job& job, const Frame& frame,
                                             TilePixels& scratch, BlockSamples luma, int x, int y) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 column = lane % kTileBlocksAcross;
  const ImageView view = frame.upright.target.view;
  const int planes = kHasPlanes ? view.channels : 1;
  const int other_channels = view.channels == 1 || kHasPlanes ? 1 : 4;
  const int channels = kThreeChannels ? 3 : other_channels;
  const pixel::Point origin = frame.upright.target.placement.origin;
  const int tile_x = x & -kTileWidth;
  const int left = max(tile_x, origin.x);
  const int right = min(tile_x + kTileWidth, origin.x + view.width);
  const int top = (y & -kTileHeight) - origin.y;
  if (left >= right || top >= view.height || top + kTileHeight <= 0) {
    return;
  }
  auto& staged = scratch.rows[lane / kTileBlocksAcross];
  const u32 stored_row = column / gpu::kRowLanes;  // The lane's row of each pair.
  u32 out_y = y + stored_row - origin.y;
  u8* out_column =
      frame.upright.memory(job.workspace) + static_cast<u32>((left - origin.x) * channels);

  const bool bgr = frame.upright.target.mode == Mode::bgr;
  const Plane& shape = frame.planes.of[1];  // Both chroma planes have this shape.
  using Reader = Upsampler<kChroma == Chroma::green_and_blue ? Chroma::full : kChroma>;
  const int first_plane = first_chroma_plane(kChroma, bgr);
  Reader first(job[frame.planes.of[first_plane].samples], shape, x, y);
  Reader third(job[frame.planes.of[3 - first_plane].samples], shape, x, y);

  // Unrolled, the kernel outgrows the instruction cache, and is a tenth slower.
#pragma unroll 1
  for (int pair = 0; pair < kBlockSide / 2; ++pair, out_y += 2) {
    const ChromaRows firsts = first.next();
    const ChromaRows thirds = third.next();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      if (kHasPlanes) {
        stage_planes(convert_row<kChroma>(luma.rows[row], firsts.of[row], thirds.of[row], bgr),
                     column, staged[row]);
      } else if (kChroma == Chroma::none && channels == 1) {
        reinterpret_cast<uint2*>(staged[row])[column] = luma.rows[row];
      } else {
        stage(convert_row<kChroma>(luma.rows[row], firsts.of[row], thirds.of[row], bgr), channels,
              column, staged[row]);
      }
    }
#pragma unroll
    for (int row = 2; row < kBlockSide; ++row) {
      luma.rows[row - 2] = luma.rows[row];
    }
    __syncwarp();
    for (int plane = 0; plane < planes && out_y < static_cast<u32>(view.height); ++plane) {
      gpu::store_row<kTileWidth*(kThreeChannels ? 3 : 4)>(
          out_column + out_y * view.pitch_bytes + plane * view.channel_stride_bytes,
          staged[stored_row] + plane * kTileWidth, (left - tile_x) * channels,
          (right - left) * channels, column % gpu::kRowLanes);
    }
    __syncwarp();
  }
}

template <Chroma kChroma, bool kMayHavePlanes>
__device__ __forceinline__ void write_any_layout(const Job& job, const Frame& frame,
                                                 TilePixels& scratch, const BlockSamples& luma,
                                                 int x, int y) {
  const pixel::Target& target = frame.upright.target;
  if (kMayHavePlanes && target.has_channel_planes()) {
    write_pixels<kChroma, false, kMayHavePlanes>(job, frame, scratch, luma, x, y);
  } else if (target.view.channels == 3) {
    write_pixels<kChroma, true>(job, frame, scratch, luma, x, y);
  } else {
    write_pixels<kChroma, false>(job, frame, scratch, luma, x, y);
  }
}

// Each lane prefetches a row of each plane, so that chroma arrives while the luma is decoded.
__device__ __forceinline__ void prefetch_chroma(const Job& job, const Frame& frame, int x, int y) {
  const Plane& shape = frame.planes.of[1];
  const int shift_x = frame.chroma >= Chroma::half_across ? 1 : 0;
  const int shift_y = frame.chroma == Chroma::half_both ? 1 : 0;
  const int row = min(max((y >> shift_y) - shift_y + x / kBlockSide % kBlockSide, 0), shape.last_y);
  const size_t at =
      size_t{shape.pitch_bytes} * static_cast<u32>(row) + min(x >> shift_x, shape.last_x);
  gpu::prefetch(job[frame.planes.of[1].samples] + at);
  gpu::prefetch(job[frame.planes.of[2].samples] + at);
}

// One thread for each luma block. The code for planes and for RGB files would make the usual kernel
// spill registers.
template <class Tables, bool kHasRareLayouts>
__global__ void __launch_bounds__(kTileThreads, kBlocksPerMultiprocessor)
    decode_pixel_tiles(gpu::DependentLaunch launch, Job job, Offset<gpu::Task> tasks) {
  const gpu::Task task = job[tasks][blockIdx.x];
  launch.wait();
  auto& frame = gpu::shared<Frame>();
  gpu::block_copy(&frame, job[job.frames] + job[job.components][task.item].frame);
  const Tables& tables = Tables::load(job, task.item);
  Scratch::Warp& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];

  for_each_tile(job, tables.component, task.index, [&](u32 block_x, u32 block_y) {
    const int x = static_cast<int>(block_x) * kBlockSide;
    const int y = static_cast<int>(block_y) * kBlockSide;
    if (frame.chroma != Chroma::none) {
      prefetch_chroma(job, frame, x, y);
    }
    const BlockSamples samples = decode_block(job, tables, scratch.coefficients, block_x, block_y);
    switch (frame.chroma) {
      case Chroma::none:
        write_any_layout<Chroma::none, kHasRareLayouts>(job, frame, scratch.pixels, samples, x, y);
        break;
      case Chroma::full:
        write_any_layout<Chroma::full, kHasRareLayouts>(job, frame, scratch.pixels, samples, x, y);
        break;
      case Chroma::green_and_blue:
        if constexpr (kHasRareLayouts) {
          write_any_layout<Chroma::green_and_blue, true>(job, frame, scratch.pixels, samples, x, y);
        }
        break;
      case Chroma::half_across:
        write_any_layout<Chroma::half_across, kHasRareLayouts>(job, frame, scratch.pixels, samples,
                                                               x, y);
        break;
      case Chroma::half_both:
        write_any_layout<Chroma::half_both, kHasRareLayouts>(job, frame, scratch.pixels, samples, x,
                                                             y);
        break;
    }
  });
}

template <class Tables>
auto kernel_for(bool has_rare_layouts) {
  return has_rare_layouts ? decode_pixel_tiles<Tables, true> : decode_pixel_tiles<Tables, false>;
}

}  // namespace decode_pixels_kernel

void decode_pixels(const Job& job, bool has_rare_layouts, Stream stream) {
  using namespace decode_pixels_kernel;
  launch_tiles(kernel_for<TileTables>(has_rare_layouts), job, job.pixel_tiles, stream);
  launch_tiles(kernel_for<MultiScanTables>(has_rare_layouts), job, job.multi_scan_pixel_tiles,
               stream);
}

}  // namespace pixrush::jpeg
